"""The engine for a GPU: the same cells as the kernels, from torch operations."""

import warnings
from collections.abc import Callable, Iterable, Iterator

import numpy as np
import torch
from torch import Tensor

from lacuna_eval.files.checkpoint import Array
from lacuna_eval.localization.binning import Binning, Counts
from lacuna_eval.localization.engines import Engine, R, T
from lacuna_eval.localization.kernels import SHUFFLED_FORGET
from lacuna_eval.localization.population import UNIT, Labels, Population
from lacuna_eval.parallel.devices import in_float64


class TorchEngine(Engine):
    piece = UNIT

    def __init__(self, population: Population, device: torch.device) -> None:
        super().__init__(population)
        self._device = device

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        return map(work, items)

    def _upload(self, values: Array) -> Tensor:
        with warnings.catch_warnings(action="ignore"):  # it is read-only, and only read
            return torch.from_numpy(values).to(self._device)

    def floats(self, values: Array) -> Tensor:
        if values.dtype == np.uint16:
            return self._upload(values.view(np.int16)).view(torch.bfloat16).float()
        return self._upload(super().floats(values))

    def difference(self, after: Array, before: Array) -> Tensor:
        return self.floats(after) - self.floats(before)

    def ratio(self, top: Tensor, bottom: Tensor) -> Tensor:
        return torch.where(bottom != 0, top / bottom, 0)

    def where_not_zero(self, j: Tensor, d: Tensor, classes: Tensor) -> tuple[Tensor, ...]:
        return tuple(each[j != 0] for each in (j, d, classes))

    def classes(self, labels: Labels) -> Tensor:
        return self._upload(super().classes(labels)).long()

    def count(self, scores: Tensor, classes: Tensor, binning: Binning) -> None:
        sizes = scores.abs().view(torch.int32 if scores.itemsize == 4 else torch.int64).long()
        bins = ((sizes - binning.low) >> binning.shift).clamp(0, len(binning.pivots) - 1)
        pivots = self._upload(binning.pivots)[bins]
        away = 3 * bins + (sizes != 0) + (sizes >= pivots) + (sizes > pivots)
        cells = binning.centre + torch.where(scores < 0, -away, away)
        table = self._table(binning)
        table += torch.bincount(cells * 2 * SHUFFLED_FORGET + classes, minlength=len(table))

    def count_changes(
        self, after: Array, before: Array, labels: Labels, binning: Binning
    ) -> tuple[float, float]:
        sizes = self.difference(after, before).abs()
        self.count(sizes, self.classes(labels), binning)
        sizes = in_float64(sizes)
        return float(sizes.sum()), float(sizes.square().sum())

    def drain(self, binning: Binning) -> Counts:
        table = self._table(binning).view(binning.cells, -1)
        cells = table.any(1).nonzero()[:, 0]
        drained = Counts(cells.cpu().numpy(), table[cells].cpu().numpy())
        table.zero_()
        return drained

    def _new_table(self, cells: int) -> Tensor:
        return torch.zeros(cells * 2 * SHUFFLED_FORGET, dtype=torch.int64, device=self._device)
