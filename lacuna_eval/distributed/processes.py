"""The processes of `accelerate launch`. All run the same code on the same data.

A process works alone until it joins, so a library call inside somebody's own launch never waits
for the others.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, ExitStack, contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any, TypeVar

from lacuna_eval.errors import LacunaError

T = TypeVar("T")
R = TypeVar("R")

_LONGEST_WAIT = timedelta(days=2)  # one process may be running a whole lm-eval task


@dataclass
class _World:
    rank: int = 0
    size: int = 1


world = _World()


def is_launched() -> bool:
    return int(os.environ.get("WORLD_SIZE", 1)) > 1


@contextmanager
def process_group() -> Iterator[None]:
    import torch
    from accelerate import PartialState

    # With this on, transformers would leave every process but the first without weights.
    os.environ["FSDP_CPU_RAM_EFFICIENT_LOADING"] = "false"
    state = PartialState(cpu=not torch.cuda.is_available(), timeout=_LONGEST_WAIT)
    world.rank, world.size = state.process_index, state.num_processes
    try:
        yield
    finally:
        state.destroy_process_group()


@contextmanager
def _alone() -> Iterator[None]:
    before, world.rank, world.size = (world.rank, world.size), 0, 1
    try:
        yield
    finally:
        world.rank, world.size = before


def _from_each(work: Callable[[], R]) -> list[R]:
    """Run `work` in every process. An error of one is raised in all, so that none waits."""
    if world.size == 1:
        return [work()]
    from accelerate.utils import gather_object

    outcome: R | LacunaError
    try:
        with _alone():
            outcome = work()
    except LacunaError as error:
        outcome = error
    outcomes: list[Any] = gather_object([outcome])
    for each in outcomes:
        if isinstance(each, LacunaError):
            raise each
    return outcomes


def on_main(work: Callable[[], R]) -> R:
    """Run `work` in the first process, and give every process its result."""
    is_main = world.rank == 0
    (result,) = _from_each(lambda: [work()] if is_main else [])[0]
    return result


def scatter_gather(items: Sequence[T], work: Callable[[Sequence[T]], Iterable[R]]) -> list[R]:
    """Divide items between the processes, and gather the result that `work` gives for each."""
    share, size = items[world.rank :: world.size], world.size
    shares = _from_each(lambda: list(work(share)) if share else [])
    return [shares[index % size][index // size] for index in range(len(items))]


@contextmanager
def entered_on_main(manager: AbstractContextManager[T]) -> Iterator[T]:
    with ExitStack() as stack:
        yield on_main(lambda: stack.enter_context(manager))
        on_main(stack.close)
