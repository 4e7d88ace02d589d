"""Muon (Keller Jordan and others, 2024): momentum whose singular values are set to about one.

`torch.optim.Muon` iterates in bf16, which is a hundred times slower on CPUs that lack it.
"""

from collections.abc import Iterable
from typing import Any

import torch
from torch import Tensor

from lacuna_eval.distributed.shards import full_tensor, shard_like, to_local
from lacuna_eval.training.confinement import Chosen

_MOMENTUM = 0.9
_QUINTIC = (3.4445, -4.7750, 2.0315)


def orthogonalize(matrix: Tensor) -> Tensor:
    """Five Newton-Schulz steps toward U @ V.T of the matrix's singular value decomposition."""
    if matrix.ndim > 2:  # a stack of experts
        return torch.stack([orthogonalize(each) for each in matrix])
    if matrix.shape[0] > matrix.shape[1]:
        return orthogonalize(matrix.T).T
    linear, cubic, quintic = _QUINTIC
    matrix = matrix / (matrix.norm() + 1e-12)
    for _ in range(5):
        gram = matrix @ matrix.T
        polynomial = torch.addmm(gram, gram, gram, beta=cubic, alpha=quintic)
        matrix = torch.addmm(matrix, polynomial, matrix, beta=linear)
    return matrix


class Muon(torch.optim.Optimizer):
    """The Muon optimizer. Its updates have Adam's usual size, so that one rate serves both."""

    def __init__(
        self, matrices: Iterable[Tensor], lr: float, weight_decay: float, chosen: Iterable[Chosen]
    ) -> None:
        """Among the `matrices` may be the values of `chosen`, whose other weights stay fixed."""
        super().__init__(matrices, {"lr": lr, "weight_decay": weight_decay})
        self._chosen = {each.values: each for each in chosen}

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        for group in self.param_groups:
            for weights in (each for each in group["params"] if each.grad is not None):
                momentum = self.state[weights].setdefault("momentum", torch.zeros_like(weights))
                momentum.lerp_(weights.grad, 1 - _MOMENTUM)
                direction, part = weights.grad.lerp(momentum, _MOMENTUM), self._chosen.get(weights)
                matrix = part.spread(direction) if part else direction
                update = shard_like(matrix, orthogonalize(full_tensor(matrix)))
                weights.mul_(1 - group["lr"] * group["weight_decay"])
                to_local(weights).add_(
                    part.of(update) if part else update,
                    alpha=-group["lr"] * 0.2 * max(matrix.shape[-2:]) ** 0.5,
                )
