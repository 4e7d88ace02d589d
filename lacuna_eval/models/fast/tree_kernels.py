"""The loops of a small model that are no matrix product, compiled by numba.

Arrays are float32 and contiguous. Those of the attention are [token, head, lane], and its weights
are [query, head, steps up the tree]. The three loops over the tree are each other's gradients.
"""

from collections.abc import Callable
from functools import cache
from typing import Any, NamedTuple

import numba
import numpy as np
from llvmlite import ir
from numba import float32
from numba.core.cgutils import get_or_insert_function
from numba.extending import intrinsic

from lacuna_eval.io.compiling import compiler

_FAST = ("reassoc", "contract")  # NaN and infinity still come through
_compiled = compiler(*_FAST)


def _heads(context: Any, builder: Any, signature: Any, arguments: Any) -> list[Any]:
    """Pointers to two heads, each as one vector. numba's own loops over so few lanes are scalar."""
    lanes, found = signature.args[0].literal_value, []
    for place in (1, 3):
        data = context.make_array(signature.args[place])(context, builder, arguments[place]).data
        start = builder.gep(data, [builder.mul(arguments[place + 1], arguments[0])])
        found.append(builder.bitcast(start, ir.VectorType(ir.FloatType(), lanes).as_pointer()))
    return found


@intrinsic(prefer_literal=True)
def _dot(_: Any, lanes: Any, a: Any, i: Any, b: Any, j: Any) -> Any:
    """Take the dot product of head number `i` of `a` with head number `j` of `b`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y = (builder.load(p, align=4) for p in _heads(context, builder, signature, arguments))
        kind = ir.FunctionType(x.type.element, [x.type.element, x.type])
        name = f"llvm.vector.reduce.fadd.v{x.type.count}f32"
        terms = [x.type.element(-0.0), builder.fmul(x, y, flags=_FAST)]
        total = get_or_insert_function(builder.module, kind, name)
        return builder.call(total, terms, fastmath=_FAST)

    return float32(lanes, a, i, b, j), build


@intrinsic(prefer_literal=True)
def _add(_: Any, lanes: Any, a: Any, i: Any, b: Any, j: Any, factor: Any) -> Any:
    """Head number `i` of `a` gains `factor` times head number `j` of `b`."""

    def build(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        x, y = (builder.load(p, align=4) for p in _heads(context, builder, signature, arguments))
        first = builder.insert_element(x.type(None), arguments[5], ir.IntType(32)(0))
        every = builder.shuffle_vector(
            first, first, ir.VectorType(ir.IntType(32), len(x.type))(None)
        )
        total = builder.fadd(x, builder.fmul(every, y, flags=_FAST), flags=_FAST)
        builder.store(total, _heads(context, builder, signature, arguments)[0], align=4)

    return numba.void(lanes, a, i, b, j, factor), build


class HeadLoops(NamedTuple):
    """The attention's loops, in which a query meets its node and each ancestor. They fill `out`."""

    dots: Callable[..., None]  # of queries and keys
    gathered: Callable[..., None]  # for each query, the weighted sum of its keys
    scattered: Callable[..., None]  # for each key, the weighted sum of its queries


@cache
def head_loops(lanes: int, sharing: int) -> HeadLoops:
    """Compile the loops for heads of so many lanes, of which `sharing` have the same keys."""

    def dots(queries: Any, keys: Any, nodes: Any, parents: Any, out: Any) -> None:
        heads = queries.shape[1]
        for query in range(len(nodes)):
            key, up = nodes[query], 0
            while key >= 0:
                for h in range(heads):
                    theirs = key * (heads // sharing) + h // sharing
                    out[query, h, up] = _dot(lanes, queries, query * heads + h, keys, theirs)
                key, up = parents[key], up + 1

    def gathered(weights: Any, keys: Any, nodes: Any, parents: Any, out: Any) -> None:
        heads = weights.shape[1]
        for query in range(len(nodes)):
            key, up = nodes[query], 0
            while key >= 0:
                for h in range(heads):
                    theirs = key * (heads // sharing) + h // sharing
                    _add(lanes, out, query * heads + h, keys, theirs, weights[query, h, up])
                key, up = parents[key], up + 1

    def scattered(weights: Any, queries: Any, nodes: Any, parents: Any, out: Any) -> None:
        heads = queries.shape[1]
        for query in range(len(nodes)):
            key, up = nodes[query], 0
            while key >= 0:
                for h in range(heads):
                    theirs = key * (heads // sharing) + h // sharing
                    _add(lanes, out, theirs, queries, query * heads + h, weights[query, h, up])
                key, up = parents[key], up + 1

    return HeadLoops(*map(_compiled, (dots, gathered, scattered)))


@_compiled
def rotate(states: Any, cos: Any, sin: Any, out: Any) -> None:
    """The rotary embedding, which turns each lane with the one half a head further on."""
    tokens, heads, lanes = states.shape
    half = np.uint64(lanes // 2)  # unsigned, so that no index is checked for wrapping round
    for t in range(tokens):
        for h in range(heads):
            for k in range(half):
                x, y = states[t, h, k], states[t, h, k + half]
                out[t, h, k] = x * cos[t, k] - y * sin[t, k]
                out[t, h, k + half] = y * cos[t, k] + x * sin[t, k]


@_compiled
def normalize(states: Any, weight: Any, epsilon: float, scales: Any, out: Any) -> None:
    """The RMS norm of each row. `scales` gets what the row was multiplied by."""
    tokens, width = states.shape
    for t in range(tokens):
        squares = float32(0)
        for k in range(width):
            squares += states[t, k] * states[t, k]
        scales[t] = scale = float32(1 / np.sqrt(squares / width + epsilon))
        for k in range(width):
            out[t, k] = weight[k] * (states[t, k] * scale)


@_compiled
def normalize_back(
    gradient: Any, states: Any, weight: Any, scales: Any, of_states: Any, of_weight: Any
) -> None:
    tokens, width = states.shape
    for t in range(tokens):
        scale, along = scales[t], float32(0)
        for k in range(width):
            along += gradient[t, k] * weight[k] * states[t, k]
        along *= scale * scale / float32(width)
        for k in range(width):
            of_states[t, k] = scale * (gradient[t, k] * weight[k] - states[t, k] * along)
        for k in range(width):
            of_weight[k] += gradient[t, k] * states[t, k] * scale
