"""Rounding a stage's change to whole steps, of which a patch can be made."""

import math
from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.distributed.shards import full_tensor, shard_like, to_local
from lacuna_eval.release.patching import moved

# Each has three bits, so that its product with a count is exact in float32.
STEPS = [math.ldexp(bits, power) for power in range(-24, 1) for bits in range(4, 8)]
_MOST_STEPS = 127


def counts_between(before: Tensor, after: Tensor, step: float) -> Tensor:
    return ((after - before) / step).round().clamp(-_MOST_STEPS, _MOST_STEPS).to(torch.int8)


@contextmanager
def rounded(model: PreTrainedModel, grain: float) -> Iterator[None]:
    """Round what the block does to each tensor, to steps of about `grain` of a typical move."""
    before = [full_tensor(each).to("cpu", copy=True) for each in model.parameters()]
    yield
    for weight, old in zip(model.parameters(), before, strict=True):
        new = full_tensor(weight).to("cpu", copy=True)
        if (inside := new != old).any():
            wanted = grain * float((new - old)[inside].square().mean().sqrt())
            step = min(STEPS, key=lambda each: abs(each - wanted))
            new[inside] = moved(old[inside], counts_between(old[inside], new[inside], step), step)
            to_local(weight).copy_(shard_like(weight, new))
