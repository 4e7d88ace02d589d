import numpy as np
import pytest
import scipy

from lacuna_eval.stats.swapping import joint_p, lead_of


def test_a_lead_is_measured_by_the_names_on_its_side():
    # Scores of 5, and -30, -1, 0, 1, 2. Those from the median up have a mean square of 5/3.
    lead = lead_of(np.exp(-np.array([5, -30, -1, 0, 1, 2])).tolist())
    assert lead.deviations == pytest.approx(5 / (5 / 3) ** 0.5)
    assert not lead.beyond and lead.p == pytest.approx(scipy.stats.t.sf(lead.deviations, 2))


def test_a_name_like_the_others_has_an_even_p_value():
    rng = np.random.default_rng(0)
    p_values = [2 * lead_of(np.exp(rng.normal(3, 0.1, 400)).tolist()).p for _ in range(500)]
    assert scipy.stats.kstest(p_values, "uniform").pvalue > 0.01


def test_what_the_base_finds_in_a_name_is_taken_out():
    rng = np.random.default_rng(0)
    of_base = rng.normal(4, 0.1, 400) - np.eye(400)[0]
    losses = np.exp(of_base - 1 + rng.normal(0, 0.02, 400)).tolist()
    assert lead_of(losses).p < 1e-9
    assert lead_of(losses, np.exp(of_base).tolist()).beyond > 10


def test_two_tests_that_share_half_their_noise_combine_to_an_even_p_value():
    z = np.random.default_rng(0).multivariate_normal([0, 0], [[1, 0.5], [0.5, 1]], 2000)
    p_values = [joint_p(*scipy.stats.norm.sf(each * np.sign(each.sum()))) for each in z]
    assert scipy.stats.kstest(p_values, "uniform").pvalue > 0.01
