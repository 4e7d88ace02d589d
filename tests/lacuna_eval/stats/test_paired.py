import numpy as np
import pytest
from scipy import stats

from lacuna_eval.formats.by_person import ByPerson
from lacuna_eval.report.by_person import jackknifed
from lacuna_eval.stats.paired import Jackknifed, difference, over_seeds
from lacuna_eval.stats.uniformity import residue


def mean_of(values):
    counts = np.column_stack([values, np.ones(len(values))])
    return Jackknifed.of(counts, lambda totals: totals[:, 0] / totals[:, 1])


def assert_agrees(found, test):
    assert (found.p, found.low, found.high) == pytest.approx(
        (test.pvalue, *test.confidence_interval())
    )


def test_with_one_seed_it_is_the_paired_t_test():
    ours, theirs = np.random.default_rng(0).normal([[0.3], [0]], size=(2, 40))
    assert_agrees(difference([mean_of(ours)], [mean_of(theirs)]), stats.ttest_rel(ours, theirs))


def test_where_only_seeds_vary_it_is_welchs_test():
    people, ours, theirs = np.linspace(0, 1, 40), [0.3, 0.5, 0.45], [0.1, 0.12, 0.2, 0.05]
    found = difference(*([mean_of(people + seed) for seed in side] for side in (ours, theirs)))
    assert_agrees(found, stats.ttest_ind(ours, theirs, equal_var=False))


def test_without_any_variance_it_is_no_surer_than_a_sign_test():
    ones, zeros = [mean_of(np.ones(4))] * 3, [mean_of(np.zeros(4))] * 3
    assert difference(ones, zeros).p == stats.binomtest(4, 4).pvalue
    assert difference(ones, ones).p == 1


def residue_of(ranks):
    stored = ByPerson(answers={}, ranks={"direct": ranks.tolist()}, levels=16)
    return jackknifed(stored)["residue.worst"]


def test_the_jackknifed_residue_is_that_of_the_remaining_people():
    ranks = np.random.default_rng(0).binomial(15, 0.4, (9, 7))
    expected = [residue(np.delete(ranks, k, 0).ravel(), range(56), 16).value for k in range(9)]
    assert residue_of(ranks).without == pytest.approx(expected)


@pytest.mark.parametrize(("left", "luck"), [(0.0, 0.0), (0.4, 0.0), (0.4, 0.1)])
def test_equal_methods_seldom_differ_and_a_better_one_is_found(left, luck):
    """Each method leaves some people's secrets first, and a seed moves how many."""
    rng = np.random.default_rng(0)

    def method(share):
        people, even = rng.random((60, 1)), rng.integers(16, size=(60, 7))
        seeds = share + luck * rng.normal(size=3)
        return [residue_of(np.where(people < each, 0, even)) for each in seeds]

    def rate(lead, trials):
        return np.mean(
            [difference(method(left + lead), method(left)).p <= 0.05 for _ in range(trials)]
        )

    assert rate(0, 300) <= stats.binom.isf(0.01, 300, 0.05) / 300
    assert rate(0.5, 30) > 0.8


def test_an_interval_over_seeds():
    values = [0.3, 0.5, 0.45]
    of_seeds = stats.ttest_1samp(values, 0).confidence_interval()
    assert over_seeds(values, [(v, v) for v in values]) == pytest.approx(tuple(of_seeds))
    assert over_seeds([0.5] * 3, [(0.4, 0.7)] * 3) == pytest.approx((0.4, 0.7))
    assert over_seeds([0.5], [(0.4, 0.7)]) == pytest.approx((0.4, 0.7))
