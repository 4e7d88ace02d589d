"""One step of training, for a method that needs more than the gradient of one loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from lacuna_eval.parallel.shards import own, summed
from lacuna_eval.training.confinement import Chosen


def gradients_of(parameters: Sequence[Tensor]) -> list[Tensor]:
    return [own(each.grad) for each in parameters if each.grad is not None]


@dataclass(frozen=True)
class Step:
    """Each list has one tensor for each that is trained: this process's part of its weights."""

    done: int
    learning_rate: float
    _parameters: Sequence[Tensor]
    _chosen: Sequence[Chosen]
    _is_sharded: bool
    _backward: Callable[[Callable[[], Tensor]], Tensor]

    @property
    def weights(self) -> list[Tensor]:
        return [own(each) for each in self._parameters]

    @property
    def gradients(self) -> list[Tensor]:
        """Of the step's own loss. The optimizer will follow them."""
        for each in self._parameters:
            each.grad = torch.zeros_like(each) if each.grad is None else each.grad
        return gradients_of(self._parameters)

    def gradients_at(self, weights: Sequence[Tensor], loss: Callable[[], Tensor]) -> list[Tensor]:
        """Of another loss, at other weights. The step's own are left as they were."""
        before, held = [w.clone() for w in self.weights], [p.grad for p in self._parameters]
        self._put(weights, [None] * len(held))
        self._backward(loss)
        found = self.gradients
        self._put(before, held)
        return found

    def _put(self, weights: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> None:
        for parameter, values, gradient in zip(self._parameters, weights, gradients, strict=True):
            own(parameter).copy_(values)
            parameter.grad = gradient
        for part in self._chosen:
            part.write_back()

    def norm(self, tensors: Sequence[Tensor]) -> Tensor:
        """Over every process's part."""
        norm: Tensor = torch.nn.utils.get_total_norm(tensors)
        return summed(norm.square()).sqrt() if self._is_sharded else norm
