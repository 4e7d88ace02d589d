"""Counting scores into bins, on every core."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from itertools import groupby
from typing import TypeVar

import numpy as np

from lacuna_eval.io.checkpoint import Array
from lacuna_eval.localization import kernels
from lacuna_eval.localization.binning import Binning, Counts
from lacuna_eval.localization.population import Population

T = TypeVar("T")
R = TypeVar("R")


class Counter(threading.local):
    """The counts of one score, of which each thread has a table of its own."""

    def __init__(self, binning: Binning, population: Population) -> None:
        self._cells, width = binning.cells, kernels.SHUFFLED_FORGET * (1 + population.shuffle)
        self.table: Array = np.zeros((self._cells + self._cells // 32 + 1, width), np.uint32)

    def drain(self) -> Counts:
        """Take what this thread has counted since it last asked."""
        return Counts(*kernels.drain(self.table, self._cells))


def thread_map(work: Callable[[T], R], items: Iterable[T]) -> Iterator[R]:
    pool = ThreadPoolExecutor(cores())
    try:
        yield from pool.map(work, items)
    finally:
        pool.shutdown(cancel_futures=True)


def by_tensor(
    population: Population, work: Callable[[tuple[str, slice]], R]
) -> Iterator[tuple[str, list[R]]]:
    """Run `work` on every unit of weights, and yield the results tensor by tensor."""
    units = list(population.units())
    done = zip(units, thread_map(work, units), strict=True)
    for name, results in groupby(done, key=lambda each: each[0][0]):
        yield name, [result for _, result in results]


def cores() -> int:
    usable = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return usable or 1
