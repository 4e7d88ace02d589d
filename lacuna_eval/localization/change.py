"""A model beside the one that it was made from."""

import math
import re
from collections import Counter
from functools import cached_property

import numpy as np

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.checkpoint import Array, Entry, Tensors, Where, as_float32, rounded
from lacuna_eval.localization import kernels
from lacuna_eval.localization.population import UNIT, Population, read_only, slices

_HALF_TYPES = {"BF16": 8, "F16": 11}  # and their significant bits
_TYPE_NAMES = {"BF16": "bfloat16", "F16": "float16", "F32": "float32", "F64": "float64"}
_HEAD, _EMBEDDING = "lm_head.weight", re.compile(r"(?:embed_tokens|wte)\.weight$")
_BY_TOKEN = re.compile(r"(?:embed_tokens|embed_in|embed_out|wte|lm_head)\.weight$")
_SAMPLE = 2**15


def checked_name(tensors: Tensors, name: str, like: Entry) -> str:
    """Where `tensors` keeps the one called `name`. Of two tied tensors, a file may hold either."""
    if name not in tensors.entries and (name == _HEAD or _EMBEDDING.search(name)):
        name = next((n for n in tensors.entries if n == _HEAD or _EMBEDDING.search(n)), name)
    if name not in tensors.entries:
        raise LacunaError(f"{tensors.source} lacks the tensor {like.name}. Save all tensors.")
    if (shape := tensors.entries[name].shape) != like.shape:
        raise LacunaError(
            f"The tensor {like.name} in {tensors.source} has the shape {shape}, not {like.shape}. "
            "Check that the files belong to one model."
        )
    return name


def _leave_out_added_tokens(after: Tensors, before: Tensors) -> None:
    """Cut off the rows of added tokens, which have nothing to be compared with."""
    if shape := next((e.shape for n, e in before.entries.items() if _BY_TOKEN.search(n)), None):
        for name, entry in after.entries.items():
            if _BY_TOKEN.search(name) and entry.shape[1:] == shape[1:] and entry.shape > shape:
                after.entries[name] = entry._replace(shape=shape)


def not_finite(tensors: Tensors, name: str) -> LacunaError:
    return LacunaError(
        f"The tensor {tensors.entries[name].name} in {tensors.source} holds NaN or infinity. "
        "Make it again, at a lower learning rate if it was trained."
    )


class Change:
    """The difference of two models. The original is rounded as the model was when it was saved."""

    def __init__(self, after: Tensors, before: Tensors, population: Population) -> None:
        self._after, self._before, self._population = after, before, population
        _leave_out_added_tokens(after, before)
        others = {name: e for name, e in before.entries.items() if e.dtype in _TYPE_NAMES}
        self._entries = {n: e for n, e in others.items() if not n.endswith("inv_freq")}
        if _HEAD in after.entries and any(map(_EMBEDDING.search, others)):
            self._entries.setdefault(_HEAD, after.entries[_HEAD])
        if _HEAD in before.entries and (name := next(filter(_EMBEDDING.search, after.entries), "")):
            self._entries.setdefault(name, after.entries[name])
        self._entries |= population.masks.entries
        self._ends = [name for name in self._entries if name == _HEAD or _EMBEDDING.search(name)]
        self._passed_through = ""
        self._names = {
            name: (checked_name(after, name, like), checked_name(before, name, like))
            for name, like in self._entries.items()
        }
        for new, _ in self._names.values():
            if (entry := after.entries[new]).dtype not in _TYPE_NAMES:
                raise LacunaError(
                    f"The tensor {entry.name} is {entry.dtype}. Dequantize the model."
                )
        lacking = [self._entries[name].name for name in self._ends if name not in after.entries]
        if lacking and not self._are_tied(sides=[1]):
            raise LacunaError(f"{after.source} lacks the tensor {lacking[0]}. Save all tensors.")
        self.places = population.sample(_SAMPLE, least_per_tensor=256)
        self._passed_through = self._half_type_passed_through()

    def pair(self, name: str, where: Where) -> tuple[Array, Array]:
        """The new and the old values, each as float32 or as bf16's bits."""
        new_name, old_name = self._names[name]
        new, old = self._after.values(new_name, where), self._before.values(old_name, where)
        stored = self._after.entries[new_name].dtype
        half = stored if stored in _HALF_TYPES else self._passed_through
        if half and half != self._before.entries[old_name].dtype:
            old = rounded(old, half)
        return for_kernels(new), for_kernels(old)

    @cached_property
    def sample(self) -> tuple[Array, Array]:
        pairs = [self.pair(name, where) for name, where in self.places.items()]
        new, old = (np.concatenate([as_float32(p[side]) for p in pairs]) for side in (0, 1))
        return new, old

    def _half_type_passed_through(self) -> str:
        """Detect the 16-bit type in which a model was loaded before it was saved in float32."""
        if self.dtype in map(_TYPE_NAMES.get, _HALF_TYPES):
            return ""
        new, old = self.sample
        for half in _HALF_TYPES:
            only_rounded = (new == as_float32(rounded(old, half))) & (new != old)
            if np.array_equal(new, as_float32(rounded(new, half))) and only_rounded.mean() > 0.01:
                del self.sample
                return half
        return ""

    @cached_property
    def dtype(self) -> str:
        """The type in which most of the eligible weights were submitted."""
        weights: Counter[str] = Counter()
        for name, size in self._population.sizes.items():
            weights[self._after.entries[self._names[name][0]].dtype] += size
        return _TYPE_NAMES[weights.most_common(1)[0][0]]

    def moved_by_single_steps(self) -> bool:
        """Whether the weights that changed mostly did so by the least that 16 bits allow."""
        codes = {name: code for code, name in _TYPE_NAMES.items()}
        bits = _HALF_TYPES.get(self._passed_through or codes[self.dtype])
        new, old = self.sample
        moved = new != old
        if not bits or not moved.any():
            return False
        step = np.spacing(np.abs(old[moved])) * 2 ** (24 - bits)
        return bool((np.abs(new - old)[moved] <= step).mean() > 1 / 3)

    def outside_units(self) -> list[tuple[str, slice]]:
        """The tensors that are not eligible. Tied ones count once."""
        names = [name for name in self._entries if name not in self._population.masks.entries]
        if len(self._ends) == 2 and self._are_tied(sides=[0, 1]):
            repeated = [name for name in self._ends if name in names][:1]
            names = [name for name in names if name not in repeated]
        return [(name, where) for name in names for where in slices(self._entries[name].size, UNIT)]

    def _are_tied(self, sides: list[int]) -> bool:
        """Whether the head is the embedding: in the new weights (0), the old ones (1), or both."""
        first, second = self._ends
        return self._entries[first].shape == self._entries[second].shape and all(
            np.array_equal(self.pair(first, where)[side], self.pair(second, where)[side])
            for where in slices(self._entries[first].size, 2**20)
            for side in sides
        )

    def squared(self, name: str, where: slice) -> float:
        new, old = self.pair(name, where)
        total: float = kernels.squared_change(new, old)
        if not math.isfinite(total):
            if np.isfinite(as_float32(old)).all():
                raise not_finite(self._after, self._names[name][0])
            raise not_finite(self._before, self._names[name][1])
        return total


def for_kernels(values: Array) -> Array:
    return read_only(values if values.dtype == np.uint16 else as_float32(values))
