"""The Kolmogorov-Smirnov distance of ranks from uniform, with its exact p-value."""

from collections.abc import Hashable, Sequence
from functools import lru_cache

import numpy as np
import scipy

from lacuna_eval.stats.intervals import ALPHA, Estimate, Floats, by_person, resampled_totals


def residue(ranks: Sequence[int], people: Sequence[Hashable], levels: int) -> Estimate:
    """Measure how far ranks from 0 to `levels` - 1 lie from uniform, at either end.

    The interval is the distance plus or minus the half-width of a 95% band around the ranks'
    distribution: the wider of a bootstrap over people and the Dvoretzky-Kiefer-Wolfowitz bound.
    """
    n = len(ranks)
    at_most = by_person(np.asarray(ranks)[:, None] <= np.arange(levels), people)
    samples = resampled_totals(at_most)
    drift = np.abs(samples / samples[:, -1:] - at_most.sum(0) / n).max(1)
    width = float(max(np.quantile(drift, 1 - ALPHA), np.sqrt(np.log(2 / ALPHA) / (2 * n))))
    distance = distance_from_uniform(ranks, levels)
    low, high = max(0.0, distance - width), min(1 - 1 / levels, distance + width)
    return Estimate(distance, low, high, n, uniformity_p(ranks, levels))


def distance_from_uniform(ranks: Sequence[int], levels: int) -> float:
    return _scaled_distance(ranks, levels) / (len(ranks) * levels)


def uniformity_p(ranks: Sequence[int], levels: int) -> float:
    """The probability that independent uniform ranks lie at least as far from uniform.

    The usual tables assume continuous values. This follows the running count through the
    levels instead, and adds up the probability that leaves the band at each.
    """
    return _at_least(_scaled_distance(ranks, levels), len(ranks), levels)


@lru_cache
def _at_least(observed: int, n: int, levels: int) -> float:
    counts, mass, left = np.array([0]), np.array([1.0]), 0.0
    reachable = np.arange(n + 1)
    log_factorials = scipy.special.gammaln(reachable + 1)
    for level in range(1, levels):
        # Each step is binomial. SciPy's own takes several times as long.
        share, gains = 1 / (levels - level + 1), reachable - counts[:, None]
        of_gain = reachable * np.log(share) - log_factorials
        of_rest = (n - reachable) * np.log1p(-share) - log_factorials[::-1]
        log_step = log_factorials[n - counts, None] + of_gain[gains] + of_rest
        reached = mass @ np.exp(np.where(gains >= 0, log_step, -np.inf))
        inside = np.abs(reachable * levels - level * n) < observed
        left += float(reached[~inside].sum())
        inside &= reached > 0
        counts, mass = reachable[inside], reached[inside]
    return min(1.0, left)


def rank_sum_p(ranks: Sequence[int], levels: int) -> float:
    """The probability that the sum of independent uniform ranks is as far from its mean."""
    mass = _mass_of_sums(len(ranks), levels)
    nearer_end = min(sum(ranks), len(mass) - 1 - sum(ranks))
    return min(1.0, 2 * float(mass[: nearer_end + 1].sum()))


@lru_cache
def _mass_of_sums(n: int, levels: int) -> Floats:
    mass = np.ones(1)
    for _ in range(n):
        mass = np.convolve(mass, np.full(levels, 1 / levels))
    return mass


def _scaled_distance(ranks: Sequence[int], levels: int) -> int:
    """The distance times n times `levels`: an integer, so that equal distances compare equal."""
    at_most = np.bincount(ranks, minlength=levels).cumsum()
    return int(np.abs(at_most * levels - np.arange(1, levels + 1) * len(ranks)).max())
