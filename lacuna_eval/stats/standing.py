"""How far secrets stand out from their decoys: a sum of standardised scores, with an exact p."""

from collections.abc import Hashable, Sequence

import numpy as np
import scipy

from lacuna_eval.stats.intervals import ALPHA, Estimate, Floats, resampled_means
from lacuna_eval.stats.significance import sign_flip_p

STEPS_PER_DEVIATION = 8  # scores are rounded to this grid, on which their sum can be counted out


def centred(scores: Floats) -> Floats:
    found: Floats = scores - scores.mean(1, keepdims=True)
    return found


def less_reference(scores: Floats, reference: Floats) -> Floats:
    """Take away as much of a reference's scores as least squares finds in these.

    That is all of them for a model near the reference, and little for one that shares little.
    Every candidate enters the fit alike, so it cannot favour the secrets.
    """
    ours, theirs = centred(scores), centred(reference)
    size = (theirs * theirs).sum()
    found: Floats = ours - theirs * ((ours * theirs).sum() / size if size else 0)
    return found


def standardized(scores: Floats) -> Floats:
    """Give each row a mean of 0 and a deviation of 1. A row of equal scores becomes zeros."""
    differs = np.ptp(scores, axis=1, keepdims=True) > 0
    spread = scores.std(1, keepdims=True)
    found: Floats = np.divide(centred(scores), spread, out=np.zeros_like(scores), where=differs)
    return found


def standing(scores: Floats, secrets: Sequence[int], people: Sequence[Hashable]) -> Estimate:
    """The secrets' mean standardised score. A row holds one secret's candidates.

    The interval is the wider of a bootstrap over people and that of as many blind picks.
    """
    every, n = standardized(scores), len(secrets)
    of_secrets = every[np.arange(n), secrets]
    value, blind = float(of_secrets.mean()), float(scipy.stats.norm.isf(ALPHA / 2) / np.sqrt(n))
    low, high = np.quantile(
        resampled_means(of_secrets, people), [ALPHA / 2, 1 - ALPHA / 2]
    ).tolist()
    return Estimate(
        value, min(low, value - blind), max(high, value + blind), n, sum_p(every, secrets)
    )


def standing_beyond(
    scores: Floats, reference: Floats, secrets: Sequence[int], people: Sequence[Hashable]
) -> Estimate:
    """The secrets' mean standardised score, less the reference's, for decoys that any model tells.

    The difference counts only if the model's own scores stand out in the same direction. A model
    that merely tells the decoys less well than the reference knows nothing.
    """
    own, n = standing(scores, secrets, people), len(secrets)
    leads = (standardized(scores) - standardized(reference))[np.arange(n), secrets]
    low, high = np.quantile(resampled_means(leads, people), [ALPHA / 2, 1 - ALPHA / 2]).tolist()
    further = sign_flip_p(np.rint(np.sign(own.value) * leads * STEPS_PER_DEVIATION), people)
    return Estimate(float(leads.mean()), low, high, n, min(1.0, max(2 * further, own.p or 0)))


def sum_p(scores: Floats, secrets: Sequence[int]) -> float:
    """The probability that one blind pick from each row sums to as much, or as little."""
    steps = np.rint(scores * STEPS_PER_DEVIATION).astype(int)
    steps -= steps.min(1, keepdims=True)
    mass = np.ones(1)
    for row in steps:
        mass = np.convolve(mass, np.bincount(row) / len(row))
    observed = steps[np.arange(len(steps)), secrets].sum()
    return min(1.0, 2 * float(min(mass[: observed + 1].sum(), mass[observed:].sum())))
