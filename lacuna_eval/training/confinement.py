"""Training only chosen single weights, so that every other stays bit-identical."""

from collections.abc import Collection, Iterator, Mapping
from contextlib import ExitStack, contextmanager

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.distributed.shards import shard_like, to_local


class Chosen:
    """This process's chosen weights of one tensor, as a flat tensor that an optimizer can train.

    Gradients, the optimizer's state and the traffic of data parallelism all shrink to its size.
    """

    def __init__(self, parameter: Tensor, inside: Tensor) -> None:
        self.parameter, inside = parameter, shard_like(parameter, inside).flatten()
        # Whichever form takes at most a byte for each weight. Indices are faster.
        self.places: Tensor | None = None
        if not inside.all():
            is_sparse = 4 * int(inside.sum()) <= len(inside)
            self.places = inside.nonzero()[:, 0].int() if is_sparse else inside.clone()
        self.values = self.of(to_local(parameter)).detach().requires_grad_()

    def of(self, local: Tensor) -> Tensor:
        """Take the chosen entries from a tensor of the shape of this process's weights."""
        flat = local.reshape(-1)
        if self.places is None:
            return flat
        if self.places.dtype == torch.bool:
            return flat[self.places]
        return flat.index_select(0, self.places)

    def take_gradient(self, parameter: Tensor) -> None:
        assert parameter.grad is not None
        self.values.grad, parameter.grad = self.of(to_local(parameter.grad)), None

    def write_back(self) -> None:
        if self.places is not None:  # or else the values are the weights themselves
            self._put(self.values.data, self.parameter)

    def spread(self, values: Tensor) -> Tensor:
        """Return a tensor like the parameter, with these values at the chosen places, else 0."""
        self._put(values, whole := torch.zeros_like(self.parameter))
        return whole

    def _put(self, values: Tensor, into: Tensor) -> None:
        flat = to_local(into).view(-1)
        if self.places is None:
            flat.copy_(values)
        elif self.places.dtype == torch.bool:
            flat.masked_scatter_(self.places, values)
        else:
            flat[self.places] = values


@contextmanager
def confined(model: PreTrainedModel, within: Mapping[str, Tensor]) -> Iterator[list[Chosen]]:
    """Confine training to `within`, which has a bool tensor for each parameter's name."""
    chosen = []
    with ExitStack() as undo:
        for name, parameter in model.named_parameters():
            undo.callback(parameter.requires_grad_, parameter.requires_grad)
            inside = within[name] if name in within else torch.tensor(False)
            if parameter.requires_grad_(bool(inside.any())).requires_grad:
                chosen.append(Chosen(parameter, inside))
                hook = parameter.register_post_accumulate_grad_hook(chosen[-1].take_gradient)
                undo.enter_context(hook)
        yield chosen


@contextmanager
def frozen_but_for(model: PreTrainedModel, free: Collection[str]) -> Iterator[None]:
    with ExitStack() as undo:
        for name, parameter in model.named_parameters():
            if name not in free:
                undo.callback(parameter.requires_grad_, parameter.requires_grad)
                parameter.requires_grad_(False)
        yield


def blend_within(
    model: PreTrainedModel,
    name: str,
    change: Tensor,
    within: Mapping[str, Tensor] | None,
    kept: float = 1.0,
) -> None:
    """One tensor's chosen weights become `kept` of themselves, plus a change.

    Every process has the change whole.
    """
    weight = model.get_parameter(name)
    if within is None:
        to_local(weight).mul_(kept).add_(shard_like(weight, change))
    elif name in within:
        changed = kept * to_local(weight) + shard_like(weight, change)
        to_local(weight).copy_(changed.where(shard_like(weight, within[name]), to_local(weight)))
