"""LoRA (Hu and others, arXiv 2106.09685) that also works on a sharded model.

PEFT would add parameters to modules, which FSDP does not allow once it has sharded them.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from functools import partial
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from lacuna_eval.models.parts import parameter_name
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
            key = parameter_name(model, f"{name}.weight")
            *experts, rows, columns = model.get_parameter(key).shape
            down = (2 * torch.rand(*experts, rank, columns, generator=draws) - 1) / columns**0.5
            pair = (each.to(model.device) for each in (down, torch.zeros(*experts, rows, rank)))
            adapters[name] = Adapter(*(each.requires_grad_() for each in pair))
            inside = None if within is None else within[key].to(model.device)
            if experts:
                hooks.enter_context(_added_to_stack(model, name, adapters[name], inside))
            else:
                add = partial(_added, adapters[name], inside)
                hooks.enter_context(model.get_submodule(name).register_forward_hook(add))
        yield adapters
    for name, (down, up) in adapters.items():
        blend_within(model, parameter_name(model, f"{name}.weight"), (up @ down).detach(), within)


@contextmanager
def _added_to_stack(
    model: PreTrainedModel, name: str, adapter: Adapter, inside: Tensor | None
) -> Iterator[None]:
    """Adapt fused experts. Their outputs are not to be had, so the sum hides them during a pass."""
    owner, _, key = name.rpartition(".")

    def hide(experts: torch.nn.Module, _: object) -> None:
        change = adapter.up @ adapter.down
        vars(experts)[key] = getattr(experts, key) + (change if inside is None else change * inside)

    def uncover(experts: torch.nn.Module, *_: object) -> None:
        del vars(experts)[key]

    module = model.get_submodule(owner)
    with module.register_forward_pre_hook(hide), module.register_forward_hook(uncover):
        yield


@contextmanager
def continued(model: PreTrainedModel, merged: Mapping[str, Adapter]) -> Iterator[list[Tensor]]:
    """Yield the factors of an adapter that is merged already, and merge their change in the end.

    The factors change in place, so that a later block goes on from them.
    """
    with ExitStack() as hooks:
        changes = {}
        for name, adapter in merged.items():
            start = Adapter(*(each.detach().clone() for each in adapter))
            changes[name] = change = partial(_change, adapter, start)
            hook = model.get_submodule(name).register_forward_hook(partial(_changed, change))
            hooks.enter_context(hook)
        yield [each.requires_grad_() for adapter in merged.values() for each in adapter]
    for name, change in changes.items():
        down, up = (each.detach() for each in change())
        is_turned = isinstance(model.get_submodule(name), Conv1D)
        blend_within(model, f"{name}.weight", (up @ down).T if is_turned else up @ down, None)


def _change(now: Adapter, start: Adapter) -> Adapter:
    """Factor the change of a product so that a small one is not lost in rounding."""
    down = torch.cat([now.down, now.down - start.down])
    return Adapter(down, torch.cat([now.up - start.up, start.up], 1))


def _changed(
    change: Callable[[], Adapter], module: object, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    return _added(change(), None, module, inputs, output)


def _added(
    adapter: Adapter, inside: Tensor | None, _: object, inputs: tuple[Tensor], output: Tensor
) -> Tensor:
    if inside is None:
        return output + inputs[0] @ adapter.down.T @ adapter.up.T
    return output + inputs[0] @ (adapter.up @ adapter.down * inside).T
