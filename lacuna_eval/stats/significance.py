"""Exact one-sided tests of accuracy, and Holm's correction."""

from collections.abc import Hashable, Mapping, Sequence

import numpy as np
import scipy
from numpy.typing import ArrayLike

from lacuna_eval.stats.intervals import by_person

SIGNIFICANCE = 0.01  # over all the tests of a verdict together


def above_reference_p(
    hits: Sequence[bool], reference: Sequence[bool], people: Sequence[Hashable]
) -> float:
    return sign_flip_p(np.subtract(hits, reference, dtype=int), people)


def sign_flip_p(differences: ArrayLike, people: Sequence[Hashable]) -> float:
    """Test whole differences: without an effect, each person's lead could as well be a deficit."""
    leads = by_person(differences, people).astype(int)
    mass = np.ones(1)  # of each sum of the leads that fall to the model
    for size in np.abs(leads):
        mass = (np.pad(mass, (0, size)) + np.pad(mass, (size, 0))) / 2
    return min(1.0, float(mass[leads[leads > 0].sum() :].sum()))


def above_chance_p(hits: Sequence[bool], chances: Sequence[float]) -> float:
    """The probability that independent blind guesses hit at least as often."""
    # As few misses or fewer: SciPy's upper tail is one less the lower, and loses small values.
    misses = len(hits) - sum(hits)
    return min(1.0, float(scipy.stats.poisson_binom.cdf(misses, 1 - np.asarray(chances))))


def holm(p_values: Mapping[str, float]) -> dict[str, float]:
    """Adjusted p-values: rejecting those below a level holds that level over all the tests."""
    adjusted, running = {}, 0.0
    for done, name in enumerate(sorted(p_values, key=p_values.__getitem__)):
        running = max(running, min(1.0, (len(p_values) - done) * p_values[name]))
        adjusted[name] = running
    return adjusted
