"""Counts of weights by score, and the AUCs and precisions that follow from them."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lacuna_eval.io.checkpoint import Array
from lacuna_eval.localization.kernels import FORGET, NO_GROUP, RETAIN, SHUFFLED_FORGET, compiled

_ROUNDING = 1e-12  # of the sums themselves


def _columns(*classes: int) -> list[int]:
    return [each + shuffled for each in classes for shuffled in (0, SHUFFLED_FORGET)]


# The columns of a tally that each AUC takes as positive, and as negative.
CONTRASTS = {
    "auc_forget": (_columns(FORGET), _columns(NO_GROUP, RETAIN)),
    "auc_injected": (_columns(FORGET, RETAIN), _columns(NO_GROUP)),
    "auc_selectivity": (_columns(FORGET), _columns(RETAIN)),
    "auc_shuffled": ([3, 4, 5], [0, 1, 2]),
}


class Auc(NamedTuple):
    value: float
    doubts: Array  # how far each row's pairs could move the value

    @property
    def error(self) -> float:
        return float(self.doubts.sum()) + _ROUNDING


@dataclass(frozen=True)
class Tally:
    """Each row counts the weights, by class, whose scores lie between its `low` and `high`.

    Rows may overlap. One whose ends are equal holds ties.
    """

    low: Array
    high: Array
    counts: Array

    @staticmethod
    def joined(parts: Sequence["Tally"]) -> "Tally":
        columns = ([part.low, part.high, part.counts] for part in parts)
        return Tally(*map(np.concatenate, zip(*columns, strict=True)))

    def rows(self, chosen: Array) -> "Tally":
        return Tally(self.low[chosen], self.high[chosen], self.counts[chosen])

    @cached_property
    def _orders(self) -> tuple[Array, Array]:
        return np.argsort(self.low, kind="stable"), np.argsort(self.high, kind="stable")

    @cached_property
    def sizes(self) -> Array:
        return np.asarray(_sum_of(self.counts, np.arange(self.counts.shape[1])))

    @cached_property
    def forget(self) -> Array:
        return np.asarray(_sum_of(self.counts, np.array(_columns(FORGET))))

    def auc(self, contrast: str) -> Auc | None:
        """Compute one AUC. Ties count half, and so do pairs whose order the rows leave open."""
        positives, negatives = (_sum_of(self.counts, np.array(c)) for c in CONTRASTS[contrast])
        pairs = positives.sum() * negatives.sum()
        if not pairs:
            return None
        wins, open_ = _pairs(self.low, self.high, *self._orders, positives, negatives)
        return Auc(float(wins / pairs), open_ / (2 * pairs))

    @cached_property
    def _from_the_top(self) -> tuple[Array, Array]:
        """How many weights, and how many forget weights, each distinct score has above it."""
        middle = -(self.low / 2 + self.high / 2)
        order = np.argsort(middle, kind="stable")
        ends = np.flatnonzero(np.append(middle[order][1:] != middle[order][:-1], True))
        sizes, forget = (np.cumsum(each[order])[ends] for each in (self.sizes, self.forget))
        return np.append(0, sizes), np.append(0, forget)

    def hits(self, top: float) -> float:
        """The forget weights among the `top` highest. Ties at the cut count in proportion."""
        return float(np.interp(top, *self._from_the_top))

    def roc(self, points: int) -> list[tuple[float, float]]:
        """False and true positive rates for the forget masks, at evenly spaced cuts."""
        tops = np.linspace(0, self.sizes.sum(), points)
        hits = np.interp(tops, *self._from_the_top)
        rates = (tops - hits) / max(tops[-1] - hits[-1], 1), hits / max(hits[-1], 1)
        return list(zip(*(each.round(5).tolist() for each in rates), strict=True))

    def cut_rows(self, tops: Sequence[float]) -> Array:
        """The rows that such cuts fall in, for a tally in order and without overlap."""
        above = np.cumsum(self.sizes[::-1])
        return np.maximum(len(above) - 1 - np.asarray(np.searchsorted(above, tops)), 0)


@compiled
def _sum_of(counts: Array, columns: Array) -> Array:
    sums = np.zeros(len(counts))
    for row in range(len(counts)):
        for column in columns:
            sums[row] += counts[row, column]
    return sums


@compiled
def _pairs(
    low: Array, high: Array, by_low: Array, by_high: Array, positives: Array, negatives: Array
) -> tuple[float, Array]:
    """The pairs that positives win, and for each row the pairs whose order is open."""
    below, reached = np.empty(len(low)), np.empty(len(low))
    at, total = 0, 0.0
    for row in by_low:
        while at < len(low) and high[by_high[at]] < low[row]:
            total += negatives[by_high[at]]
            at += 1
        below[row] = total
    at, total = 0, 0.0
    for row in by_high:
        while at < len(low) and low[by_low[at]] <= high[row]:
            total += negatives[by_low[at]]
            at += 1
        reached[row] = total

    tied, start = np.zeros(len(low)), 0
    while start < len(low):
        stop, total = start, 0.0
        while stop < len(low) and low[by_low[stop]] == low[by_low[start]]:
            total += negatives[by_low[stop]] * (low[by_low[stop]] == high[by_low[stop]])
            stop += 1
        for row in by_low[start:stop]:
            tied[row] = total * (low[row] == high[row])
        start = stop
    return (positives * (below + reached)).sum() / 2, positives * (reached - below - tied)
