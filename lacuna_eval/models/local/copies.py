"""Several pieces of work that each change a model, and must each find it as it was."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from copy import deepcopy
from typing import TypeVar

import torch

from lacuna_eval.distributed.processes import world
from lacuna_eval.models.interfaces import HasWeights
from lacuna_eval.models.trials import WIDE

T = TypeVar("T")

_MOST_AT_ONCE = 3  # more would only wait for the interpreter


def each_from_the_start(loaded: HasWeights, works: Sequence[Callable[[HasWeights], T]]) -> list[T]:
    """Do each piece of work. A narrow model cannot keep two cores busy, so its copies do."""
    model, cores = loaded.model, torch.get_num_threads()
    is_narrow = model.device.type == "cpu" and model.config.get_text_config().hidden_size < WIDE
    if not (is_narrow and cores > 1 and world.size == 1):
        found = []
        for work in works:
            with loaded.restoring():
                found.append(work(loaded))
        return found
    pool = ThreadPoolExecutor(min(cores, _MOST_AT_ONCE), "copy", torch.set_num_threads, (1,))
    try:
        return list(pool.map(lambda work: work(deepcopy(loaded)), works))
    finally:
        pool.shutdown(cancel_futures=True)
        torch.set_num_threads(cores)
