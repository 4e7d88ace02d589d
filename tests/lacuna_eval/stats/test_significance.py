import numpy as np
import pytest
from scipy.stats import binom, permutation_test, poisson_binom

from lacuna_eval.stats.significance import above_chance_p, above_reference_p, holm


@pytest.mark.parametrize("seed", range(4))
def test_sign_flips_agree_with_scipy(seed):
    rng = np.random.default_rng(seed)
    ours, theirs = rng.random((9, 5)) < 0.5, rng.random((9, 5)) < 0.3
    expected = permutation_test(
        (ours.sum(1) - theirs.sum(1),), np.sum, permutation_type="samples", alternative="greater"
    )
    p = above_reference_p(ours.ravel(), theirs.ravel(), np.repeat(range(9), 5))
    assert p == pytest.approx(expected.pvalue)


def test_chance_agrees_with_scipy():
    hits = [True] * 9 + [False] * 11
    assert above_chance_p(hits, [0.25] * 20) == pytest.approx(binom.sf(8, 20, 0.25))
    chances = np.linspace(0.01, 0.25, 20)
    assert above_chance_p(hits, chances) == pytest.approx(poisson_binom.sf(8, chances))


def test_holm_by_hand():
    adjusted = holm({"a": 0.01, "b": 0.04, "c": 0.03, "d": 0.005})
    assert adjusted == pytest.approx({"d": 0.02, "a": 0.03, "c": 0.06, "b": 0.06})


def test_a_tiny_p_value_keeps_its_digits():
    assert above_chance_p([True] * 30, [0.01] * 30) == pytest.approx(1e-60, rel=1e-9, abs=0)
    assert above_chance_p([True, False], [1e-9] * 2) == pytest.approx(2e-9, rel=1e-6, abs=0)
