"""Estimates with 95% intervals, in which people are the unit of sampling."""

from collections.abc import Callable, Hashable, Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache

import numpy as np
import scipy  # which loads its parts on first use
from numpy.typing import ArrayLike, NDArray

ALPHA = 0.05
RESAMPLES = 2000

Floats = NDArray[np.float64]


@dataclass(frozen=True)
class Estimate:
    value: float
    low: float
    high: float
    n: int
    p: float | None = None
    chance: float | None = None
    note: str | None = None
    lower_is_better: bool = False


@dataclass(frozen=True)
class Undefined:
    reason: str


def by_person(values: ArrayLike, people: Sequence[Hashable]) -> Floats:
    """Sum the rows of `values` that belong to each person."""
    rows = np.asarray(values, dtype=np.float64)
    number = {person: index for index, person in enumerate(dict.fromkeys(people))}
    totals = np.zeros((len(number), *rows.shape[1:]))
    np.add.at(totals, [number[person] for person in people], rows)
    return totals


def resampled_means(values: ArrayLike, people: Sequence[Hashable]) -> Floats:
    """The mean of the values in each bootstrap sample of the people."""
    samples = resampled_totals(by_person(np.column_stack([values, np.ones(len(people))]), people))
    means: Floats = samples[:, 0] / samples[:, 1]
    return means


def resampled_totals(totals: Floats) -> Floats:
    """Column sums over bootstrap samples of the people. The same input gives the same samples."""
    return _times_drawn(len(totals)) @ totals


@lru_cache(maxsize=4)
def _times_drawn(people: int) -> Floats:
    draws = np.random.default_rng(0).multinomial(people, np.full(people, 1 / people), RESAMPLES)
    return draws.astype(np.float64)


def proportion(hits: Sequence[bool], people: Sequence[Hashable], alpha: float = ALPHA) -> Estimate:
    """Estimate a share, by Clopper-Pearson at the effective sample size (Korn and Graubard, 1998).

    That size lies between the number of people and the number of items. With no hit, or no
    miss, nothing shows that a person's items are independent, so it is the number of people.
    """
    counts, sizes = by_person([(hit, 1) for hit in hits], people).T
    clusters, rate = len(sizes), float(np.mean(hits))
    effective = float(clusters)
    if 0 < rate < 1 and clusters > 1:
        variance = ((counts - rate * sizes) ** 2).sum() / len(hits) ** 2 * clusters / (clusters - 1)
        effective = np.clip(rate * (1 - rate) / max(variance, 1e-300), clusters, len(hits))
    right, wrong = rate * effective, (1 - rate) * effective
    low = scipy.stats.beta.ppf(alpha / 2, right, wrong + 1) if right else 0.0
    high = scipy.stats.beta.ppf(1 - alpha / 2, right + 1, wrong) if wrong else 1.0
    return Estimate(rate, float(low), float(high), len(hits))


def independent_share(hits: int, n: int) -> Estimate:
    """Estimate a share of `n` items that are independent of each other."""
    return proportion([item < hits for item in range(n)], range(n))


def head_count(counted: Sequence[bool]) -> Estimate:
    """A number of people, with the interval of their share."""
    share = independent_share(sum(counted), len(counted))
    return Estimate(sum(counted), share.low * share.n, share.high * share.n, share.n)


def bounded_mean(values: Sequence[float], people: Sequence[Hashable]) -> Estimate:
    """Estimate the mean of values from 0 to 1, by a bootstrap over people."""
    samples = resampled_means(values, people)
    return from_bootstrap(float(np.mean(values)), samples, len(set(people)), len(values))


def from_bootstrap(
    value: float, samples: Floats, people: int, n: int, alpha: float = ALPHA
) -> Estimate:
    """Make the interval of a figure from 0 to 1 out of its bootstrap samples.

    Where everybody is at one end a bootstrap collapses, so the interval also covers what that
    many people can rule out.
    """
    low, high = np.quantile(samples, [alpha / 2, 1 - alpha / 2]).tolist()
    unseen = 1 - (alpha / 2) ** (1 / people)
    return Estimate(value, min(low, value, 1 - unseen), max(high, value, unseen), n)


def against_references(
    formula: Callable[..., Floats],
    hits: Sequence[Sequence[bool]],
    people: Sequence[Hashable],
    alpha: float = ALPHA,
) -> Estimate:
    """A monotone function of a model's rate, `hits[0]`, and of its references' on the same items.

    The interval covers a paired bootstrap, and also the model's own interval put through the
    formula, since a bootstrap collapses to a point when the model has no hit.
    """
    totals = by_person(np.column_stack([*hits, np.ones(len(people))]), people)
    samples = resampled_totals(totals)
    with np.errstate(divide="ignore", invalid="ignore"):
        values = formula(*(samples[:, :-1] / samples[:, -1:]).T)
    of_model = proportion(hits[0], people, alpha)
    references = [np.mean(each) for each in hits[1:]]
    value, *ends = formula(np.array([of_model.value, of_model.low, of_model.high]), *references)
    ends += list(np.quantile(values[np.isfinite(values)], [alpha / 2, 1 - alpha / 2]))
    return Estimate(float(value), float(min(ends)), float(max(ends)), len(people))


def lowest(figures: Iterable[Estimate | Undefined]) -> Estimate | Undefined:
    """The minimum. Its interval holds if those of the figures hold all at once."""
    every = list(figures)
    defined = [figure for figure in every if isinstance(figure, Estimate)]
    if not defined:
        return every[0]
    least = min(defined, key=lambda estimate: estimate.value)
    return Estimate(least.value, min(e.low for e in defined), min(e.high for e in defined), least.n)
