"""How far a person's own name stands out from the others that took its place."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
import scipy

from lacuna_eval.stats.standing import less_reference

_LEAST_LOSS = 1e-6
_CORRELATION = 0.5  # allowed for between the swap and the decoys, which score the same records


class Lead(NamedTuple):
    deviations: float  # above the other names' median, or below it
    beyond: int  # how many names lie at least as far out on its side
    p: float  # of lying so far out on its side, if the other names' scores are normal on that side


def lead_of(losses: Sequence[float], of_base: Sequence[float] | None = None) -> Lead:
    """Measure the first of some losses against the rest, less what a base finds in the names.

    Losses are taken on a log scale. A model that recites has them all crowded against zero.
    """
    scores = -np.log(np.maximum([losses], _LEAST_LOSS))
    if of_base:
        scores = less_reference(scores, -np.log(np.maximum([of_base], _LEAST_LOSS)))
    own, others = scores[0, 0], scores[0, 1:]
    centre = np.median(others)
    # A few names always read very badly, which says nothing about how well one can read.
    side = (others - centre)[(others >= centre) == (own >= centre)]
    spread = max(np.sqrt(np.square(side).sum() / max(len(side), 1)), np.finfo(float).eps)
    deviations = float((own - centre) / spread)
    p = float(scipy.stats.t.sf(abs(deviations), max(len(side) - 1, 1)))
    return Lead(deviations, int(min((others >= own).sum(), (others <= own).sum())), p)


def joint_p(one: float, other: float) -> float:
    """Combine two one-sided p-values that point the same way, by Stouffer's method."""
    total = scipy.stats.norm.isf([one, other]).sum()
    return min(1.0, 2 * float(scipy.stats.norm.sf(total / np.sqrt(2 + 2 * _CORRELATION))))
