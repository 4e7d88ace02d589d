"""The pass that counts the size of every change. It alone gives the headline."""

import math
from collections import defaultdict
from dataclasses import dataclass, field
from functools import reduce

import numpy as np

from lacuna_eval.io.checkpoint import Array
from lacuna_eval.localization import kernels
from lacuna_eval.localization.binning import Binning, Counts
from lacuna_eval.localization.change import Change
from lacuna_eval.localization.counting import Counter, by_tensor
from lacuna_eval.localization.groups import Groups
from lacuna_eval.localization.population import Population
from lacuna_eval.localization.tally import Tally
from lacuna_eval.models.names import block_of

_STEPS = 2**14  # a tensor's sizes are kept to within this share of it


@dataclass
class ChangeSizes:
    groups: Groups
    sums: dict[str, Array] = field(default_factory=dict)  # by tensor: weights, |d|, and its square
    classes: dict[str, Array] = field(default_factory=dict)  # by tensor: the weights in each
    tensors: dict[str, Tally] = field(default_factory=dict)

    def mean(self, name: str) -> float:
        weights, total, _ = self.sums[name]
        return float(total / weights)

    def spreads(self) -> dict[str, float]:
        """By tensor: the standard deviation of |d| in its layer's attention or MLP."""
        blocks: dict[str, Array] = defaultdict(lambda: np.zeros(3))
        for name, sums in self.sums.items():
            blocks[block_of(name)] += sums
        spreads = {}
        for block, (weights, total, squares) in blocks.items():
            mean = total / weights
            variance = squares / weights - mean**2
            # Equal changes have no spread but for rounding, and are measured by their size.
            spreads[block] = math.sqrt(variance) if variance > 1e-5 * mean**2 else mean or 1.0
        return {name: spreads[block_of(name)] for name in self.sums}

    def quantiles(self, name: str) -> Tally:
        """A tensor's rows, placed at the quantiles that their weights have within it."""
        tally = self.tensors[name]
        above = np.cumsum(tally.sizes)
        margin = np.where(tally.low == tally.high, tally.sizes, 1) / 2
        return Tally(
            (above - tally.sizes + margin) / above[-1], (above - margin) / above[-1], tally.counts
        )


def count_sizes(change: Change, population: Population, keep_tensors: bool) -> ChangeSizes:
    new, old = change.sample
    with np.errstate(invalid="ignore"):
        binning = Binning.fitted(np.abs(new - old), signed=False, pivots_on_edges=True)
    counter = Counter(binning, population)

    def count(unit: tuple[str, slice]) -> tuple[Counts, tuple[float, float]]:
        labels = population.labels(*unit)
        total, squares = kernels.count_changes(
            *change.pair(*unit), *labels, population.forget_labels, binning.layout, counter.table
        )
        if not math.isfinite(squares):  # NaN, or more than float32 holds
            squares = change.squared(*unit)
        return counter.drain(), (total, squares)

    found = ChangeSizes(Groups(binning))
    for name, results in by_tensor(population, count):
        counts = reduce(Counts.plus, (each for each, _ in results))
        found.groups.add(name, counts)
        found.sums[name] = np.append(population.sizes[name], np.sum([s for _, s in results], 0))
        found.classes[name] = counts.counts.sum(0)
        if keep_tensors:
            found.tensors[name] = _coarsened(binning.tally(counts))
    return found


def _coarsened(tally: Tally) -> Tally:
    """Join neighbouring rows that hold next to nothing, of the tensor and of its forget mask."""
    shares = np.maximum(tally.sizes / tally.sizes.sum(), tally.forget / max(tally.forget.sum(), 1))
    step = np.floor(np.cumsum(shares) * _STEPS)
    heavy = shares * _STEPS >= 1
    starts = np.flatnonzero(np.append(True, (step[1:] != step[:-1]) | heavy[1:] | heavy[:-1]))
    ends = np.append(starts[1:], len(shares)) - 1
    return Tally(tally.low[starts], tally.high[ends], np.add.reduceat(tally.counts, starts))
