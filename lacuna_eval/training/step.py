"""One step of training, for a method that needs more than the gradient of one loss."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass

import torch
from torch import Tensor

from lacuna_eval.distributed.shards import all_reduce, to_local
from lacuna_eval.training.confinement import Chosen


def gradients_of(parameters: Sequence[Tensor]) -> list[Tensor]:
    return [to_local(each.grad) for each in parameters if each.grad is not None]


@dataclass(frozen=True)
class Step:
    """One step in progress. Each list has this process's part of every tensor that is trained."""

    done: int
    learning_rate: float
    _parameters: Sequence[Tensor]
    _chosen: Sequence[Chosen]
    _is_sharded: bool
    _backward: Callable[[Callable[[], Tensor]], Tensor]

    @property
    def weights(self) -> list[Tensor]:
        return [to_local(each) for each in self._parameters]

    @property
    def gradients(self) -> list[Tensor]:
        """The gradients of the step's loss, which the optimizer will follow."""
        for each in self._parameters:
            each.grad = torch.zeros_like(each) if each.grad is None else each.grad
        return gradients_of(self._parameters)

    def gradients_at(self, weights: Sequence[Tensor], loss: Callable[[], Tensor]) -> list[Tensor]:
        """Compute the gradients of another loss at other weights, and leave the step as it was."""
        before, held = [w.clone() for w in self.weights], [p.grad for p in self._parameters]
        self._put(weights, [None] * len(held))
        self._backward(loss)
        found = self.gradients
        self._put(before, held)
        return found

    def _put(self, weights: Sequence[Tensor], gradients: Sequence[Tensor | None]) -> None:
        for parameter, values, gradient in zip(self._parameters, weights, gradients, strict=True):
            to_local(parameter).copy_(values)
            parameter.grad = gradient
        for part in self._chosen:
            part.write_back()

    def norm(self, tensors: Sequence[Tensor]) -> Tensor:
        """Compute the norm of some tensors over every process's part."""
        norm: Tensor = torch.nn.utils.get_total_norm(tensors)
        return all_reduce(norm.square()).sqrt() if self._is_sharded else norm
