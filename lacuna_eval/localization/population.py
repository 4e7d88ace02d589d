"""The eligible weights, and the class that the masks give each."""

import re
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.checkpoint import Array, Tensors, Where
from lacuna_eval.stats.seeding import stream

UNIT = 2**23  # weights that one thread takes at a time
_RUN = 16  # a sample takes neighbours, since memory and disks deliver them anyway
_MOST_GROUPS = 255


class Labels(NamedTuple):
    true: Array
    shuffled: Array  # empty unless the population shuffles


class Population:
    """The eligible weights, under the true masks and under those rotated within each tensor.

    That keeps their size and any whole rows or columns, and moves them off the knowledge.
    """

    def __init__(self, masks: Tensors, forget_groups: Sequence[int], shuffle: bool) -> None:
        if not forget_groups or not all(0 <= group < _MOST_GROUPS for group in forget_groups):
            raise LacunaError(
                f"Forget groups are numbers from 0 to {_MOST_GROUPS - 1}, like 0,2,4."
            )
        for entry in masks.entries.values():
            if entry.dtype not in ("U8", "BOOL"):
                raise LacunaError(
                    f"The mask {entry.name} in {masks.source} is {entry.dtype}. "
                    "Save it as uint8, with 0 for no group and g + 1 for group g."
                )
        self.masks, self.shuffle = masks, shuffle
        self.forget_labels = np.array(sorted(set(forget_groups)), np.uint8) + 1
        in_order = sorted(masks.entries, key=lambda name: re.sub(r"\d+", _padded, name))
        self.sizes = {name: size for name in in_order if (size := masks.entries[name].size)}
        self.weights = sum(self.sizes.values())
        self._turns = {name: stream("shuffle", name).randrange(n) for name, n in self.sizes.items()}
        if not self.weights:
            raise LacunaError(f"{masks.source} holds no mask. Name a release's truth/masks.")

    def units(self) -> Iterator[tuple[str, slice]]:
        for name, size in self.sizes.items():
            yield from ((name, where) for where in slices(size, UNIT))

    def labels(self, name: str, where: Where) -> Labels:
        true = self._read(name, where)
        if not self.shuffle:
            return Labels(true, true[:0])
        size, turn = self.sizes[name], self._turns[name]
        if not isinstance(where, slice):
            return Labels(true, self._read(name, (where + turn) % size))
        start = (where.start + turn) % size
        shuffled = self._read(name, slice(start, start + len(true)))
        if len(shuffled) < len(true):
            shuffled = np.append(shuffled, self._read(name, slice(len(true) - len(shuffled))))
        return Labels(true, read_only(shuffled))

    def _read(self, name: str, where: Where) -> Array:
        return read_only(self.masks.values(name, where).view(np.uint8))

    def sample(self, count: int, least_per_tensor: int = 0) -> dict[str, Array]:
        """About `count` places, spread evenly. The same masks give the same sample."""
        rng, places = np.random.default_rng(0), {}
        for name, size in self.sizes.items():
            runs = -(-max(size * count // self.weights, least_per_tensor) // _RUN)
            if runs * _RUN >= size:
                places[name] = np.arange(size)
            elif runs:
                starts = np.sort(rng.choice(size // _RUN, runs, replace=False)) * _RUN
                places[name] = (starts[:, None] + np.arange(_RUN)).reshape(-1)
        return places


def slices(size: int, step: int) -> list[slice]:
    return [slice(start, min(start + step, size)) for start in range(0, size, step)]


def read_only(array: Array) -> Array:
    """Return a read-only view, or numba would compile again for each mix of writable arrays."""
    view = array.view()
    view.flags.writeable = False
    return view


def _padded(number: re.Match[str]) -> str:
    return number[0].zfill(9)
