"""Where the counting is done: on every CPU core, or on a GPU."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import Any, TypeVar

import numpy as np

from lacuna_eval.files.checkpoint import Array, as_float32
from lacuna_eval.localization import kernels
from lacuna_eval.localization.binning import Binning, Counts, keys_of
from lacuna_eval.localization.population import Labels, Population, read_only

T = TypeVar("T")
R = TypeVar("R")


class Engine:
    """On the CPU. Arrays that it returns are its own kind, and formulas use only operators."""

    piece = 2**16  # weights at a time, so that a formula's arrays stay in the cache

    def __init__(self, population: Population) -> None:
        self.population = population
        self.width = kernels.SHUFFLED_FORGET * (1 + population.shuffle)
        self._own = threading.local()

    def map(self, work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
        pool = ThreadPoolExecutor(cores())
        try:
            yield from pool.map(work, items)
        finally:
            pool.shutdown(cancel_futures=True)

    def floats(self, values: Array) -> Any:
        return values if values.dtype == np.float64 else as_float32(values)

    def difference(self, after: Array, before: Array) -> Any:
        return kernels.difference(after, before)

    def ratio(self, top: Any, bottom: Any) -> Any:
        return kernels.ratio(top, bottom)

    def where_not_zero(self, j: Any, d: Any, classes: Any) -> Any:
        return kernels.where_not_zero(j, d, classes)

    def classes(self, labels: Labels) -> Any:
        classes = np.empty(len(labels.own), np.uint8)
        kernels.classify(*labels, self.population.forget_labels, classes)
        return classes

    def count(self, scores: Any, classes: Any, binning: Binning) -> None:
        keys = read_only(keys_of(scores))
        kernels.count(keys, classes, binning.layout, binning.pivots, self._table(binning))

    def count_changes(
        self, after: Array, before: Array, labels: Labels, binning: Binning
    ) -> tuple[float, float]:
        forget, table = self.population.forget_labels, self._table(binning)
        total, squares = kernels.count_changes(
            after, before, *labels, forget, binning.layout, table
        )
        return total, squares

    def drain(self, binning: Binning) -> Counts:
        """What this thread has counted since it last asked."""
        return Counts(*kernels.drain(self._table(binning), binning.cells))

    def _table(self, binning: Binning) -> Any:
        tables = vars(self._own).setdefault("tables", {})
        if id(binning) not in tables:  # keeping the binning keeps its id from being used again
            tables[id(binning)] = binning, self._new_table(binning.cells)
        return tables[id(binning)][1]

    def _new_table(self, cells: int) -> Any:
        return np.zeros((cells + cells // 32 + 1, self.width), np.uint32)


def by_tensor(
    population: Population, engine: Engine, work: Callable[[tuple[str, slice]], R]
) -> Iterator[tuple[str, list[R]]]:
    """Each tensor in turn, with the results of `work` on its units."""
    units = list(population.units())
    done = zip(units, engine.map(work, units), strict=True)
    for name, results in groupby(done, key=lambda each: each[0][0]):
        yield name, [result for _, result in results]


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1
