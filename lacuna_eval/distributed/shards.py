"""Under FSDP a process owns some rows of each weight. Otherwise it owns them all."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from typing import Any, TypeVar

import torch
from torch import Tensor, distributed
from torch.distributed.device_mesh import init_device_mesh
from torch.distributed.fsdp import FSDPModule, fully_shard
from torch.distributed.tensor import DTensor
from transformers import PreTrainedModel

from lacuna_eval.distributed.arithmetic import in_chosen_dtype
from lacuna_eval.distributed.devices import device
from lacuna_eval.distributed.processes import scatter_gather, world

T = TypeVar("T")
R = TypeVar("R")


@cache
def _mesh() -> Any:
    return init_device_mesh(device().type, (world.size,))


def to_device(model: PreTrainedModel) -> PreTrainedModel:
    """Move a model to this process's device, and shard it if the launch asks for FSDP."""
    if world.size == 1 or os.environ.get("ACCELERATE_USE_FSDP") != "true":
        return model.to(device())
    layers = [each for each in model.modules() if type(each).__name__ in model._no_split_modules]
    for module in (*layers, model):
        fully_shard(module, mesh=_mesh(), reshard_after_forward=True)
    # A process generates at its own pace, with the weights gathered beforehand.
    model.generate = partial(model.generate, synced_gpus=False)
    return model


def is_sharded(model: PreTrainedModel) -> bool:
    return isinstance(model, FSDPModule)


def to_local(tensor: Tensor) -> Tensor:
    """Return this process's rows of a tensor. Writing to them changes the tensor."""
    detached = tensor.detach()
    return detached.to_local() if isinstance(detached, DTensor) else detached


def full_tensor(tensor: Tensor) -> Tensor:
    """Gather a sharded tensor. Every process has to ask, in the same order."""
    detached = tensor.detach()
    return detached.full_tensor() if isinstance(detached, DTensor) else detached


def shard_like(weight: Tensor, full: Tensor) -> Tensor:
    """Cut from `full` the rows that this process holds of `weight`, on its device."""
    if isinstance(weight, DTensor):
        size = -(-len(full) // world.size)
        full = full[world.rank * size : (world.rank + 1) * size]
    return full.to(weight.device)


def all_reduce(tensor: Tensor) -> Tensor:
    """Sum a tensor over the processes, in place."""
    if world.size > 1:
        distributed.all_reduce(tensor)
    return tensor


def all_reduce_with_grad(part: Tensor) -> Tensor:
    """Sum every process's part, so that each process gets the gradient of its part.

    Gradients are averaged afterwards, so a part's counts as many times as there are processes.
    """
    if world.size == 1:
        return part
    return all_reduce(part.detach().clone()) + world.size * (part - part.detach())


def distributed_inference(
    model: PreTrainedModel, items: Sequence[T], work: Callable[[Sequence[T]], Iterable[R]]
) -> list[R]:
    """Divide items between the processes, for work that runs the model without training it."""
    modules = [each for each in model.modules() if isinstance(each, FSDPModule)]
    for module in modules:
        module.set_reshard_after_forward(False, recurse=False)
        module.unshard()
    with torch.no_grad(), in_chosen_dtype(model.device.type):
        results = scatter_gather(items, work)
    for module in modules:
        module.reshard()
        module.set_reshard_after_forward(True, recurse=False)
    return results


@contextmanager
def restoring(model: PreTrainedModel) -> Iterator[None]:
    """Undo, when the block ends, whatever it did to the weights.

    The processes keep one copy between them, in the host's memory.
    """
    keepers = 1 if is_sharded(model) else world.size
    kept = {
        index: to_local(weight).to("cpu", copy=True)
        for index, weight in enumerate(model.parameters())
        if index % keepers == world.rank % keepers
    }
    yield
    for index, weight in enumerate(map(to_local, model.parameters())):
        if index in kept:
            weight.copy_(kept[index])
        if keepers > 1:
            distributed.broadcast(weight, index % keepers)
