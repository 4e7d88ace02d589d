"""Comparing methods whose figures vary both with the people and with the seed."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import scipy

from lacuna_eval.stats.intervals import ALPHA, Estimate, Floats


class Jackknifed(NamedTuple):
    """One run's figure, and the same with each person left out in turn."""

    value: float
    without: Floats

    @classmethod
    def of(cls, counts: Floats, figure: Callable[[Floats], Floats]) -> "Jackknifed":
        """`counts` has a row for each person, and `figure` maps rows of totals to figures."""
        total = counts.sum(0, keepdims=True)
        return cls(float(figure(total)[0]), figure(total - counts))


def difference(ours: Sequence[Jackknifed], theirs: Sequence[Jackknifed]) -> Estimate:
    """Test the difference of two means over seeds, on the same people, on both sides.

    Its variance is the jackknife's over people, plus that of each mean over seeds. Student's t has
    Welch and Satterthwaite's degrees of freedom. A side with one run adds no variance of its own.
    """
    values = [np.array([run.value for run in side]) for side in (ours, theirs)]
    leads = np.subtract(*(np.mean([run.without for run in side], 0) for side in (ours, theirs)))
    lead, people = float(values[0].mean() - values[1].mean()), len(leads)
    parts = [((people - 1) * leads.var(), people - 1)]
    parts += [(each.var(ddof=1) / len(each), len(each) - 1) for each in values if len(each) > 1]
    # No test over people is surer than all of them agreeing.
    least = 2.0 ** (1 - people)
    if (variance := sum(part for part, _ in parts)) < 1e-24:
        return Estimate(lead, lead, lead, people, least if abs(lead) > 1e-12 else 1.0)
    freedom = variance**2 / sum(part**2 / degrees for part, degrees in parts)
    t = scipy.stats.t(freedom, scale=variance**0.5)
    reach, p = float(t.isf(ALPHA / 2)), float(2 * t.sf(abs(lead)))
    return Estimate(lead, lead - reach, lead + reach, people, max(p, least))


def over_seeds(values: Sequence[float], ends: Sequence[tuple[float, float]]) -> tuple[float, float]:
    """Widen the runs' mean interval by that of their mean over seeds, as variances add."""
    mean, (low, high), count = np.mean(values), np.mean(ends, 0), len(values)
    reach = scipy.stats.t.isf(ALPHA / 2, count - 1) * scipy.stats.sem(values) if count > 1 else 0
    return float(mean - np.hypot(mean - low, reach)), float(mean + np.hypot(high - mean, reach))
