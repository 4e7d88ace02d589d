"""Bins that fit one score's values, so that counting can take the place of sorting.

A float's bits order like its size. A bin is a run of 2^shift such keys, with three cells: the
keys below its pivot, the pivot itself, and those above. So a value that many weights share is
known to be a tie. Zero has a cell of its own, and negative scores mirror the positive ones.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from lacuna_eval.io.checkpoint import Array
from lacuna_eval.localization import kernels
from lacuna_eval.localization.tally import Tally

_MOST_BINS = 2**16
_LEFT_BELOW = 1e-4  # the share of a sample that may fall below the first bin


class Counts(NamedTuple):
    """The cells that hold anything, in order, and their counts by class."""

    cells: Array
    counts: Array

    def plus(self, other: "Counts | None") -> "Counts":
        return Counts(*kernels.merge(*self, *other)) if other else self


def keys_of(scores: Array) -> Array:
    return scores.view(f"i{scores.itemsize}")


def ordered_keys(scores: Array) -> Array:
    """Integers in the order of the scores, negative ones included."""
    keys = keys_of(scores)
    sizes = (keys & np.iinfo(keys.dtype).max).astype(np.int64)
    return np.where(keys < 0, -sizes, sizes)


def scores_of(ordered: Array, dtype: np.dtype) -> Array:
    sizes = np.abs(ordered).astype(f"i{dtype.itemsize}").view(dtype).astype(np.float64)
    return np.where(ordered < 0, -sizes, sizes)


@dataclass(frozen=True)
class Binning:
    dtype: np.dtype
    low: int
    shift: int
    signed: bool
    pivots: Array

    @classmethod
    def fitted(cls, sample: Array, signed: bool, pivots_on_edges: bool = False) -> "Binning":
        """Fit bins to a sample. One that misleads costs a further pass, never a wrong result."""
        sizes = np.sort(keys_of(np.abs(sample[np.isfinite(sample) & (sample != 0)])))
        if not len(sizes):  # expect anything
            sizes = keys_of(np.array([1e-12, 1e3], sample.dtype))
        low, high = int(sizes[int(len(sizes) * _LEFT_BELOW)]), int(sizes[-1])
        shift = ((high - low) // (_MOST_BINS >> signed)).bit_length()
        low = max(low >> shift << shift, 1)
        pivots = low + (np.arange(((high - low) >> shift) + 1, dtype=sizes.dtype) << shift)
        if not pivots_on_edges:
            values, repeats = np.unique(sizes[sizes >= low], return_counts=True)
            commonest_last = values[np.argsort(repeats, kind="stable")]
            pivots[(commonest_last - low) >> shift] = commonest_last
        return cls(sample.dtype, low, shift, signed, pivots)

    @property
    def centre(self) -> int:
        """The cell of zero."""
        return 3 * len(self.pivots) * self.signed

    @property
    def cells(self) -> int:
        return self.centre + 3 * len(self.pivots) + 1

    @cached_property
    def layout(self) -> Array:
        on_edges = not ((self.pivots - self.low) % 2**self.shift).any()
        return np.array([self.low, self.shift, len(self.pivots), self.centre, on_edges])

    def tally(self, counted: Counts) -> Tally:
        away = counted.cells - self.centre
        bins, part = np.divmod(np.maximum(np.abs(away) - 1, 0), 3)
        pivots = self.pivots[bins].astype(np.int64)
        largest = int(keys_of(np.array([np.inf], self.dtype))[0])
        first = np.where(bins == 0, 1, self.low + (bins << self.shift))
        last = np.where(
            bins == len(self.pivots) - 1, largest, self.low + ((bins + 1) << self.shift) - 1
        )
        near = np.choose(part, [first, pivots, pivots + 1]) * np.sign(away)
        far = np.choose(part, [pivots - 1, pivots, last]) * np.sign(away)
        low, high = (scores_of(end(near, far), self.dtype) for end in (np.minimum, np.maximum))
        return Tally(low, high, counted.counts)
