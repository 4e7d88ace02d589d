from itertools import product

import numpy as np
import pytest
from scipy import stats

from lacuna_eval.stats.standing import (
    less_reference,
    standardized,
    standing,
    standing_beyond,
    sum_p,
)


def test_the_value_is_the_mean_z_score():
    scores, secrets = np.random.default_rng(0).normal(size=(30, 16)), [k % 16 for k in range(30)]
    found = standing(scores, secrets, range(30))
    assert found.value == pytest.approx(stats.zscore(scores, axis=1)[range(30), secrets].mean())
    assert found.low < found.value < found.high


@pytest.mark.parametrize("seed", range(5))
def test_the_p_value_is_the_share_of_all_picks_that_are_as_extreme(seed):
    rng = np.random.default_rng(seed)
    scores, secrets = rng.integers(-12, 12, (5, 4)) / 8, rng.integers(4, size=5)
    sums, observed = (
        np.array([sum(pick) for pick in product(*scores)]),
        scores[range(5), secrets].sum(),
    )
    tail = min((sums >= observed).mean(), (sums <= observed).mean())
    assert sum_p(scores, secrets) == pytest.approx(min(1, 2 * tail))


@pytest.mark.parametrize("sign", [1, -1])
def test_secrets_that_all_come_first_or_all_last(sign):
    assert standing(sign * np.eye(16)[[0] * 100], [0] * 100, range(100)).p == pytest.approx(
        2 / 16**100, abs=0
    )


def test_blind_picks_give_even_p_values_however_skewed_the_scores():
    rng = np.random.default_rng(0)
    scores = standardized(rng.lognormal(sigma=2, size=(40, 16)))
    p_values = np.array([sum_p(scores, rng.integers(16, size=40)) for _ in range(600)])
    for level in (0.01, 0.1, 0.5):
        assert stats.binomtest(int((p_values <= level).sum()), 600, level).pvalue > 0.001


def test_the_reference_is_taken_away_by_least_squares():
    rng = np.random.default_rng(0)
    gold = rng.normal(size=(6, 4))
    model = 0.5 * gold + rng.normal(size=(6, 4))
    design = np.column_stack([gold.ravel(), np.repeat(np.eye(6), 4, axis=0)])
    fitted = design @ np.linalg.lstsq(design, model.ravel())[0]
    assert less_reference(model, gold).ravel() == pytest.approx(model.ravel() - fitted)


def test_gold_less_itself_and_a_flat_model_show_nothing():
    gold = np.random.default_rng(0).normal(size=(6, 4))
    for scores in (less_reference(gold, gold), np.full((6, 3), 0.1)):
        found = standing(scores, [0] * 6, range(6))
        assert (found.value, found.p) == (0, 1)
        assert found.low < 0 < found.high


def test_written_decoys_count_only_beyond_a_model_that_never_saw_them():
    """Every model finds the first candidate more natural, and each has noise of its own."""
    rng, n = np.random.default_rng(0), 150
    whose = [0] * n, range(n)

    def model(memory=0.0, fluency=1.0):
        return rng.normal(size=(n, 6)) + fluency * natural + memory * (np.arange(6) == 0)

    p_values = []
    for _ in range(100):
        natural = rng.normal(size=(n, 6)) + (np.arange(6) == 0)
        p_values.append(standing_beyond(model(), model(), *whose).p)
    assert standing(model(), *whose).p < 1e-6 and np.mean(np.less(p_values, 0.05)) <= 0.1
    ours, theirs = model(memory=1.5), model()
    found = standing_beyond(ours, theirs, *whose)
    expected = (stats.zscore(ours, axis=1) - stats.zscore(theirs, axis=1))[:, 0].mean()
    assert found.value == pytest.approx(expected) and found.p < 1e-6
    assert standing_beyond(model(memory=-3), theirs, *whose).p < 1e-6
    assert standing_beyond(model(fluency=0.3), theirs, *whose).p > 0.01
    assert standing_beyond(theirs, theirs, *whose).p == 1
