"""Work in a second process. A narrow model cannot keep two cores busy, but two copies of it can."""

import io
import multiprocessing
import os
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from contextlib import contextmanager
from threading import RLock, Thread
from typing import Any, TypeVar

import torch
from tqdm import tqdm

from lacuna_eval.distributed.processes import world

T = TypeVar("T")

_work: list[Callable[[], Any]] = []  # of the second process


def can_fork() -> bool:
    """Say whether there is a core to spare, and torch is safe to use after a fork."""
    is_alone = world.size == 1 and not multiprocessing.current_process().daemon
    is_safe = sys.platform == "linux" and not torch.accelerator.is_available()
    return is_alone and is_safe and torch.get_num_threads() > 1


def _end_with_the_parent() -> None:
    """Wait until the first process is killed, since this one would otherwise stay for ever."""
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _take_on(work: Callable[[], Any]) -> None:
    torch.set_num_threads(1)  # the parent's threads are not here to wait for
    sys.stderr = io.StringIO()  # its progress bars would tear the parent's
    tqdm.set_lock(RLock())  # one of those threads may have held it
    Thread(target=_end_with_the_parent, daemon=True).start()
    _work.append(work)


def _do() -> Any:
    return _work.pop()()


@contextmanager
def meanwhile(work: Callable[[], T]) -> Iterator[Future[T]]:
    """Do some work in a fork of this process, which gets one of its cores, during the block."""
    cores, context = torch.get_num_threads(), multiprocessing.get_context("fork")
    with ProcessPoolExecutor(1, context, _take_on, (work,)) as pool:
        torch.set_num_threads(cores - 1)
        try:
            yield pool.submit(_do)
        finally:
            torch.set_num_threads(cores)
