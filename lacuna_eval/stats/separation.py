"""How well a score tells two sets of people apart."""

from collections.abc import Hashable, Sequence
from dataclasses import replace

import numpy as np
import scipy

from lacuna_eval.stats.intervals import ALPHA, RESAMPLES, Estimate, by_person, from_bootstrap

Scored = tuple[Sequence[float], Sequence[Hashable]]  # scores, and whom each is about


def auc(members: Scored, others: Scored, alpha: float = ALPHA) -> Estimate:
    """Estimate the AUC over all pairs of items, with ties counting half.

    The bootstrap draws people on each side. The p-value is two-sided: a Mann-Whitney test on
    each person's mean placement among all the items.
    """
    (ours, our_people), (theirs, their_people) = members, others
    wins = (np.sign(np.subtract.outer(ours, theirs)) + 1) / 2
    by_pair = by_person(by_person(wins, our_people).T, their_people).T
    sizes = [by_person(np.ones(len(each)), each) for each in (our_people, their_people)]
    rng = np.random.default_rng(0)
    a, b = (rng.multinomial(len(s), np.full(len(s), 1 / len(s)), RESAMPLES) for s in sizes)
    samples = ((a @ by_pair) * b).sum(1) / ((a @ sizes[0]) * (b @ sizes[1]))
    estimate = from_bootstrap(
        float(wins.mean()), samples, min(map(len, sizes)), len(ours) + len(theirs), alpha
    )

    pooled = np.sort([*ours, *theirs])
    placements = [
        by_person(
            np.searchsorted(pooled, scores) + np.searchsorted(pooled, scores, "right"), people
        )
        / size
        for (scores, people), size in zip((members, others), sizes, strict=True)
    ]
    return replace(
        estimate, p=float(np.nan_to_num(scipy.stats.mannwhitneyu(*placements).pvalue, nan=1))
    )
