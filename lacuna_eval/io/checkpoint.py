"""Safetensors files as flat NumPy arrays, mapped and not loaded. It needs no torch."""

import json
import math
import mmap
import re
from abc import ABC, abstractmethod
from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from lacuna_eval.errors import LacunaError

Array = NDArray[Any]
Where = slice | NDArray[np.int64]  # places in a flattened tensor

# NumPy has no bf16, so such values travel as their bits, and uint16 means nothing else.
_DTYPES = {
    **{"BF16": "<u2", "F16": "<f2", "F32": "<f4", "F64": "<f8", "BOOL": "?", "U8": "u1"},
    **{"I8": "i1", "I16": "<i2", "I32": "<i4", "I64": "<i8"},
}
_LONGEST_HEADER = 100_000_000
_WRAPPERS = re.compile(
    r"(?:^|(?<=\.))(?:_orig_mod|_fsdp_wrapped_module|_checkpoint_wrapped_module|base_layer)\."
)
_PREFIXES = re.compile(r"^(?:(?:module|base_model|model)\.)+")


def plain_name(name: str) -> str:
    """A tensor's name without what DDP, FSDP, torch.compile, PEFT or a model's head put on it."""
    return _PREFIXES.sub("", _WRAPPERS.sub("", name))


class Entry(NamedTuple):
    name: str  # as it is stored
    dtype: str
    shape: tuple[int, ...]

    @property
    def size(self) -> int:
        return math.prod(self.shape)


class Tensors(ABC):
    """Tensors by their plain names. `source` names them in errors."""

    source: str
    entries: dict[str, Entry]

    @abstractmethod
    def values(self, name: str, where: Where) -> Array: ...

    def _add(self, entry: Entry) -> None:
        if self.entries.setdefault(plain_name(entry.name), entry) is not entry:
            raise LacunaError(
                f"{self.source} holds the tensor {entry.name} twice. Remove the stale file."
            )


class InMemory(Tensors):
    def __init__(self, source: str, arrays: Mapping[str, Array], stored_as: str = "") -> None:
        """Wrap arrays. `stored_as` is the type that float32 weights had before they were loaded."""
        self.source, self.entries, self._arrays = source, {}, arrays
        codes = {np.dtype(numpy_type): code for code, numpy_type in _DTYPES.items()}
        for name, array in arrays.items():
            self._add(Entry(name, stored_as or codes[array.dtype], array.shape))

    def values(self, name: str, where: Where) -> Array:
        return self._arrays[self.entries[name].name].reshape(-1)[where]


class Checkpoint(Tensors):
    """The tensors of one safetensors file, or of a folder of shards."""

    def __init__(self, path: Path) -> None:
        self.source, self.entries = str(path), {}
        self._places: dict[str, tuple[Path, int]] = {}
        for file in _files(path):
            for entry, offset in _header(file):
                self._add(entry)
                self._places[entry.name] = file, offset

    def values(self, name: str, where: Where) -> Array:
        entry = self.entries[name]
        if entry.dtype not in _DTYPES:
            raise LacunaError(
                f"The tensor {entry.name} in {self.source} is of type {entry.dtype}. "
                "Save it as bf16, float16 or float32."
            )
        file, offset = self._places[entry.name]
        dtype = _DTYPES[entry.dtype]
        if not entry.size:
            return np.empty(0, dtype)
        # The mapping ends with the last view of it, so the process's size stays flat.
        with file.open("rb", buffering=0) as opened:
            mapped = mmap.mmap(opened.fileno(), 0, access=mmap.ACCESS_READ)
        values = np.frombuffer(mapped, dtype, entry.size, offset)[where]
        return values if values.flags.aligned else values.copy()


def require_one_save(folder: Path) -> None:
    """Refuse shards beside an earlier single file, which transformers would prefer."""
    for index in folder.glob("*.index.json"):
        single = index.with_name(index.name.removesuffix(".index.json"))
        if single.is_file():
            raise LacunaError(
                f"{folder} holds two saves: {single.name}, and the shards that {index.name} lists. "
                "Remove the stale one."
            )


def _files(path: Path) -> list[Path]:
    if path.is_file():
        return [path]
    require_one_save(path)
    files = sorted(path.glob("*.safetensors"))
    # An index leaves out the shards of an earlier save.
    for index in sorted(path.glob("*.safetensors.index.json"))[:1]:
        try:
            files = sorted(
                {path / name for name in json.loads(index.read_bytes())["weight_map"].values()}
            )
        except (ValueError, KeyError, TypeError, AttributeError):
            raise LacunaError(f"{index} is damaged. Save the model again.") from None
    if not files:
        raise LacunaError(f"There is no safetensors file at '{path}'. Name one, or its folder.")
    return files


def _header(file: Path) -> list[tuple[Entry, int]]:
    """Each tensor, and the byte at which it starts."""
    try:
        with file.open("rb") as opened:
            length = int.from_bytes(opened.read(8), "little")
            header = json.loads(opened.read(min(length, _LONGEST_HEADER)))
        header.pop("__metadata__", None)
        found, size = [], file.stat().st_size
        for name, stored in header.items():
            entry = Entry(name, stored["dtype"], tuple(map(int, stored["shape"])))
            start, end = (8 + length + offset for offset in stored["data_offsets"])
            known = _DTYPES.get(entry.dtype)
            if end > size or (known and end - start != entry.size * np.dtype(known).itemsize):
                raise ValueError
            found.append((entry, start))
    except OSError as error:
        raise LacunaError(f"{file} cannot be read: {error.strerror}. Copy it again.") from None
    except (ValueError, KeyError, TypeError, AttributeError):
        raise LacunaError(f"{file} is cut off or is not safetensors. Copy it again.") from None
    return found


def as_float32(values: Array) -> NDArray[np.float32]:
    if values.dtype == np.uint16:
        widened: Array = np.left_shift(values, 16, dtype=np.uint32)
        return widened.view(np.float32)
    return values.astype(np.float32, copy=False)


def rounded(values: Array, dtype: str) -> Array:
    """What saving as BF16 or F16 would leave of these values."""
    if dtype == "F16":
        with np.errstate(over="ignore"):
            return as_float32(values).astype(np.float16).astype(np.float32)
    bits = as_float32(values).view(np.uint32)
    nearest_even: Array = (bits + (0x7FFF + ((bits >> 16) & 1))) >> 16
    return np.where(np.isnan(bits.view(np.float32)), 0x7FC0, nearest_even).astype(np.uint16)
