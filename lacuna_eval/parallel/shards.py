"""Under FSDP a process owns some rows of each weight. Otherwise it owns them all."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FSDPModule, fully_shard
from torch.distributed.tensor import DTensor
from transformers import PreTrainedModel

from lacuna_eval.files.tensors import Mapped
from lacuna_eval.parallel.devices import device
from lacuna_eval.parallel.processes import divided, team

T = TypeVar("T")
R = TypeVar("R")


@cache
def _mesh() -> Any:
    return init_device_mesh(device().type, (team.size,))


def placed(model: PreTrainedModel) -> PreTrainedModel:
    """On this process's device, and sharded if the launch asks for FSDP."""
    if team.size == 1 or os.environ.get("ACCELERATE_USE_FSDP") != "true":
        return model.to(device())
    layers = [each for each in model.modules() if type(each).__name__ in model._no_split_modules]
    for module in (*layers, model):
        fully_shard(module, mesh=_mesh(), reshard_after_forward=True)
    # A process generates at its own pace, with the weights gathered beforehand.
    model.generate = partial(model.generate, synced_gpus=False)
    return model


def is_sharded(model: PreTrainedModel) -> bool:
    return isinstance(model, FSDPModule)


def own(tensor: Tensor) -> Tensor:
    """This process's rows. Writing to them changes the tensor."""
    detached = tensor.detach()
    return detached.to_local() if isinstance(detached, DTensor) else detached


def whole(tensor: Tensor) -> Tensor:
    """Every process has to ask, in the same order."""
    detached = tensor.detach()
    return detached.full_tensor() if isinstance(detached, DTensor) else detached


def rows_for(weight: Tensor, full: Tensor) -> Tensor:
    """The part of `full` that goes with this process's rows of `weight`, on its device."""
    if isinstance(weight, DTensor):
        size = -(-len(full) // team.size)
        full = full[team.rank * size : (team.rank + 1) * size]
    return full.to(weight.device)


def whole_weights(model: PreTrainedModel) -> Mapping[str, Tensor]:
    """Gathered one tensor at a time."""
    return Mapped(model.state_dict(), whole)


def summed(tensor: Tensor) -> Tensor:
    """Over the processes, in place."""
    if team.size > 1:
        distributed.all_reduce(tensor)
    return tensor


def joined_up(part: Tensor) -> Tensor:
    """The sum of every process's part, through which each trains on its own.

    Gradients are averaged afterwards, so a part's counts as many times as there are processes.
    """
    if team.size == 1:
        return part
    return summed(part.detach().clone()) + team.size * (part - part.detach())


def inferred(
    model: PreTrainedModel, items: Sequence[T], work: Callable[[Sequence[T]], Iterable[R]]
) -> list[R]:
    """`divided`, for work that runs the model without training it."""
    modules = [each for each in model.modules() if isinstance(each, FSDPModule)]
    for module in modules:
        module.set_reshard_after_forward(False, recurse=False)
        module.unshard()
    with torch.no_grad():
        results = divided(items, work)
    for module in modules:
        module.reshard()
        module.set_reshard_after_forward(True, recurse=False)
    return results


@contextmanager
def restoring(model: PreTrainedModel) -> Iterator[None]:
    """Whatever the block does to the weights is undone when it ends.

    The processes keep one copy between them, in the host's memory.
    """
    keepers = 1 if is_sharded(model) else team.size
    kept = {
        index: own(weight).to("cpu", copy=True)
        for index, weight in enumerate(model.parameters())
        if index % keepers == team.rank % keepers
    }
    yield
    for index, weight in enumerate(map(own, model.parameters())):
        if index in kept:
            weight.copy_(kept[index])
        if keepers > 1:
            distributed.broadcast(weight, index % keepers)
