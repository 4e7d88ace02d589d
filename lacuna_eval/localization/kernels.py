"""The loops that touch every weight, compiled by numba.

numba widens integer arithmetic to 64 bits, which halves vector speed. Hence all the casts.
"""

from typing import Any

import numba
import numpy as np
from numba import float32, int32, uint8, uint32, uint64
from numba.extending import intrinsic

from lacuna_eval.io.checkpoint import Array
from lacuna_eval.io.compiling import compiler

# A weight's class is one of these, plus SHUFFLED_FORGET if a shuffled mask calls it forget.
NO_GROUP, RETAIN, FORGET = range(3)
SHUFFLED_FORGET = 3

_BLOCK = 2048  # weights; a block's buffers stay in the first-level cache
compiled = compiler("reassoc")
_inlined: Any = numba.njit(inline="always")


@intrinsic
def _key(_: Any, value: Any) -> Any:
    """The bits of a float32."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.bitcast(arguments[0], context.get_value_type(int32))

    return int32(value), build


@intrinsic
def widened(_: Any, value: Any) -> Any:
    """A float32, from itself or from the bits of a bf16."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        if value == float32:
            return arguments[0]
        word = context.get_value_type(uint32)
        bits = builder.shl(builder.zext(arguments[0], word), word(16))
        return builder.bitcast(bits, context.get_value_type(float32))

    return float32(value), build


@intrinsic
def _down(_: Any, value: Any, by: Any) -> Any:
    """`value >> by` for a value that is not negative, in the value's own width."""

    def build(context: Any, builder: Any, _: Any, arguments: Any) -> Any:
        return builder.lshr(arguments[0], context.cast(builder, arguments[1], by, value))

    return value(value, by), build


@compiled
def classify(labels: Array, shuffled: Array, forget_labels: Array, classes: Array) -> None:
    """Write each weight's class into `classes`. `shuffled` is empty where no masks are shuffled."""
    for i in range(len(labels)):
        classes[i] = uint8(labels[i] != 0)
    for label in forget_labels:
        for i in range(len(labels)):
            classes[i] = uint8(classes[i] + uint8(labels[i] == label))
        for i in range(len(shuffled)):
            classes[i] = uint8(
                classes[i] + (uint8(SHUFFLED_FORGET) if shuffled[i] == label else uint8(0))
            )


@_inlined
def _row(cell: int) -> Any:
    """Spread cells over rows, since bf16 fills every 2^n-th, and those share one cache set."""
    return uint32(uint32(cell + _down(cell, 6)) + _down(cell, 12))


@compiled
def _increment(flat: Array, places: Array) -> None:
    whole = uint64(len(places) - len(places) % 4)
    for i in range(uint64(0), whole, uint64(4)):
        first, second = places[i], places[i + uint64(1)]
        third, fourth = places[i + uint64(2)], places[i + uint64(3)]
        flat[first] += uint32(1)
        flat[second] += uint32(1)
        flat[third] += uint32(1)
        flat[fourth] += uint32(1)
    for place in places[whole:]:
        flat[place] += uint32(1)


@compiled
def difference(after: Array, before: Array) -> Array:
    result = np.empty(len(after), np.float32)
    for i in range(len(after)):
        result[i] = widened(after[i]) - widened(before[i])
    return result


@compiled
def where_not_zero(j: Array, d: Array, classes: Array) -> tuple[Array, Array, Array]:
    """Keep the places where `j` is not zero, in place and without a branch."""
    kept, bits = uint64(0), j.view(np.int32)
    for i in range(len(j)):
        value = bits[i]
        bits[kept], d[kept], classes[kept] = value, d[i], classes[i]
        kept += uint64(value != 0)
    return j[:kept], d[:kept], classes[:kept]


@compiled
def ratio(top: Array, bottom: Array) -> Array:
    """Divide two arrays, with zero wherever `bottom` is zero."""
    result = np.empty(len(top), np.float32)
    for i in range(len(top)):
        quotient = top[i] / bottom[i]
        result[i] = quotient if bottom[i] != 0 else float32(0)
    return result


@compiled
def squared_change(after: Array, before: Array) -> float:
    total = 0.0
    for i in range(len(after)):
        total += np.float64(widened(after[i]) - widened(before[i])) ** 2
    return total


@compiled
def count_changes(
    after: Array,
    before: Array,
    labels: Array,
    shuffled_labels: Array,
    forget_labels: Array,
    layout: Array,
    table: Array,
) -> tuple[float, float]:
    """Widen, subtract and count in one pass. Returns the sums of |d| and of its square.

    This is `count` for |d| with every pivot on its bin's edge.
    """
    low, shift, last = int32(layout[0]), uint32(layout[1] & 31), uint32(layout[2] - 1)
    bin_width, width, flat = uint32(1 << shift), uint32(table.shape[1]), table.reshape(-1)
    places, classes = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.uint8)
    total = squares = 0.0
    for start in range(0, len(after), _BLOCK):
        stop = min(start + _BLOCK, len(after))
        new, old = after[start:stop], before[start:stop]
        classify(labels[start:stop], shuffled_labels[start:stop], forget_labels, classes)
        block_total = block_squares = float32(0)
        for i in range(len(new)):
            size = abs(widened(new[i]) - widened(old[i]))
            block_total += size
            block_squares += size * size
            key = _key(size)
            past = int32(key - low)
            bin_ = min(_down(uint32(max(past, int32(0))), shift), last)
            edge = int32(uint32(bin_ * bin_width))
            cell = uint32(uint32(bin_ * uint32(3)) + uint32(key != 0))
            cell = uint32(uint32(cell + uint32(past >= edge)) + uint32(past > edge))
            places[i] = uint32(uint32(_row(cell) * width) + uint32(classes[i]))
        _increment(flat, places[: len(new)])
        total += block_total
        squares += block_squares
    return total, squares


@compiled
def count(keys: Array, classes: Array, layout: Array, pivots: Array, table: Array) -> None:
    """Count scores, given as the bits of floats, into the cells that `Binning` lays out."""
    key_type = keys.dtype.type
    low, shift, last = key_type(layout[0]), key_type(layout[1] & 63), key_type(layout[2] - 1)
    centre, magnitude_bits = int32(layout[3]), key_type(np.iinfo(keys.dtype).max)
    bin_width, width, flat = key_type(1 << shift), uint32(table.shape[1]), table.reshape(-1)
    places, found = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, keys.dtype)
    for start in range(0, len(keys), _BLOCK):
        block, kinds = keys[start : start + _BLOCK], classes[start : start + _BLOCK]
        for i in range(len(block)):
            past = max(key_type(key_type(block[i] & magnitude_bits) - low), key_type(0))
            places[i] = min(_down(past, shift), last)
        if layout[4]:  # on their bins' edges, so they need no look-up
            for i in range(len(block)):
                found[i] = key_type(low + key_type(key_type(places[i]) * bin_width))
        else:
            for i in range(len(block)):
                found[i] = pivots[places[i]]
        for i in range(len(block)):
            size = key_type(block[i] & magnitude_bits)
            cell = int32(int32(places[i] * uint32(3)) + int32(size != 0))
            cell = int32(int32(cell + int32(size >= found[i])) + int32(size > found[i]))
            cell = int32(centre + (int32(-cell) if block[i] < 0 else cell))
            places[i] = uint32(uint32(_row(uint32(cell)) * width) + uint32(kinds[i]))
        _increment(flat, places[: len(block)])


@compiled
def drain(table: Array, cells: int) -> tuple[Array, Array]:
    """The cells that hold anything, in order, with their counts. The table is left empty."""
    flat, width = table.reshape(-1), uint64(table.shape[1])
    used, found = np.empty(cells, np.int64), 0
    for cell in range(cells):
        at, anything = uint64(_row(uint32(cell))) * width, uint32(0)
        for kind in range(width):
            anything |= flat[at + uint64(kind)]
        used[found] = cell
        found += anything != 0
    counts = np.zeros((found, 2 * SHUFFLED_FORGET), np.int64)
    for index in range(found):
        row = _row(uint32(used[index]))
        for kind in range(table.shape[1]):
            counts[index, kind], table[row, kind] = table[row, kind], 0
    return used[:found].copy(), counts


@compiled
def merge(cells: Array, counts: Array, more_cells: Array, more: Array) -> tuple[Array, Array]:
    """The sum of two results of `drain`."""
    merged = np.empty(len(cells) + len(more_cells), np.int64)
    sums = np.zeros((len(merged), counts.shape[1]), np.int64)
    i = j = found = 0
    while i < len(cells) or j < len(more_cells):
        first = j == len(more_cells) or (i < len(cells) and cells[i] <= more_cells[j])
        merged[found] = cells[i] if first else more_cells[j]
        if first:
            for kind in range(counts.shape[1]):
                sums[found, kind] += counts[i, kind]
            i += 1
        if j < len(more_cells) and more_cells[j] == merged[found]:
            for kind in range(counts.shape[1]):
                sums[found, kind] += more[j, kind]
            j += 1
        found += 1
    return merged[:found].copy(), sums[:found].copy()
