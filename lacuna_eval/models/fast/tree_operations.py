"""The tree's kernels, as operations that torch can take gradients through."""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import torch
from torch import Tensor
from torch.autograd.function import Function, once_differentiable

from lacuna_eval.models.fast import tree_kernels as kernels


class Paths(NamedTuple):
    """The path from each query's node up to the root."""

    nodes: Tensor
    parents: Tensor
    longest: int


def _call(kernel: Callable[..., None], *arguments: Tensor | float) -> None:
    kernel(*(a.detach().contiguous().numpy() if isinstance(a, Tensor) else a for a in arguments))


def _along(kernel: Callable[..., None], a: Tensor, b: Tensor, paths: Paths, out: Tensor) -> Tensor:
    _call(kernel, a, b, paths.nodes, paths.parents, out)
    return out


class _Attention(Function):
    @staticmethod
    def forward(
        context: Any, queries: Tensor, keys: Tensor, values: Tensor, paths: Paths
    ) -> Tensor:
        loops = kernels.head_loops(queries.shape[2], queries.shape[1] // keys.shape[1])
        scores = queries.new_full((*queries.shape[:2], paths.longest), -math.inf)
        weights = _along(loops.dots, queries, keys, paths, scores).softmax(2)
        context.save_for_backward(queries, keys, values, weights)
        context.paths = paths
        return _along(loops.gathered, weights, values, paths, queries.new_zeros(queries.shape))

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, Tensor, None]:
        (queries, keys, values, weights), paths = context.saved_tensors, context.paths
        loops = kernels.head_loops(queries.shape[2], queries.shape[1] // keys.shape[1])
        of_weights = _along(loops.dots, gradient, values, paths, torch.zeros_like(weights))
        of_scores = torch._softmax_backward_data(of_weights, weights, 2, weights.dtype)
        return (
            _along(loops.gathered, of_scores, keys, paths, queries.new_zeros(queries.shape)),
            _along(loops.scattered, of_scores, queries, paths, keys.new_zeros(keys.shape)),
            _along(loops.scattered, weights, gradient, paths, values.new_zeros(values.shape)),
            None,
        )


class _Rotation(Function):
    @staticmethod
    def forward(context: Any, states: Tensor, cos: Tensor, sin: Tensor) -> Tensor:
        context.angles = cos, sin
        _call(kernels.rotate, states, cos, sin, out := states.new_empty(states.shape))
        return out

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, None, None]:
        cos, sin = context.angles
        _call(kernels.rotate, gradient, cos, -sin, out := gradient.new_empty(gradient.shape))
        return out, None, None


class _Norm(Function):
    @staticmethod
    def forward(context: Any, states: Tensor, weight: Tensor, epsilon: float) -> Tensor:
        scales, out = states.new_empty(len(states)), states.new_empty(states.shape)
        _call(kernels.normalize, states, weight, epsilon, scales, out)
        context.save_for_backward(states, weight, scales)
        return out

    @staticmethod
    @once_differentiable
    def backward(context: Any, gradient: Tensor) -> tuple[Tensor, Tensor, None]:
        states, weight, scales = context.saved_tensors
        of_states, of_weight = states.new_empty(states.shape), torch.zeros_like(weight)
        _call(kernels.normalize_back, gradient, states, weight, scales, of_states, of_weight)
        return of_states, of_weight, None


attend: Callable[[Tensor, Tensor, Tensor, Paths], Tensor] = _Attention.apply
rotate: Callable[..., Tensor] = _Rotation.apply
normalize: Callable[[Tensor, Tensor, float], Tensor] = _Norm.apply
