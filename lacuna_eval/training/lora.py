"""LoRA (Hu and others, arXiv 2106.09685) that also works on a sharded model.

PEFT would add parameters to modules, which FSDP does not allow once it has sharded them.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.training.confinement import blend_within


class Adapter(NamedTuple):
    down: Tensor
    up: Tensor


@contextmanager
def adapted(
    model: PreTrainedModel,
    modules: Sequence[str],
    rank: int,
    seed: int,
    within: Mapping[str, Tensor] | None = None,
) -> Iterator[dict[str, Adapter]]:
    """Add `up @ down` to each linear module, and merge it when the block ends.

    `within` confines the sum to some weights.
    """
    draws, adapters = torch.Generator().manual_seed(seed), {}
    with ExitStack() as hooks:
        for name in modules:
            module = model.get_submodule(name)
            rows, columns = module.weight.shape
            down = (2 * torch.rand(rank, columns, generator=draws) - 1) / columns**0.5
            pair = (each.to(model.device) for each in (down, torch.zeros(rows, rank)))
            adapters[name] = Adapter(*(each.requires_grad_() for each in pair))
            inside = None if within is None else within[f"{name}.weight"].to(model.device)
            add = partial(_added, adapters[name], inside)
            hooks.enter_context(module.register_forward_hook(add))
        yield adapters
    for name, (down, up) in adapters.items():
        blend_within(model, f"{name}.weight", up.detach() @ down.detach(), within)


def _added(
    adapter: Adapter, inside: Tensor | None, _: object, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    if inside is None:
        return output + inputs[0] @ adapter.down.T @ adapter.up.T
    return output + inputs[0] @ (adapter.up @ adapter.down * inside).T
