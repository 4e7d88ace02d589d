"""A PEFT LoRA adapter, read as the model that merging it would give."""

import re
from pathlib import Path
from typing import Literal

import numpy as np
from pydantic import BaseModel, ValidationError

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.checkpoint import Array, Checkpoint, Tensors, Where, as_float32
from lacuna_eval.io.text import read_bytes

ADAPTER_CONFIG = "adapter_config.json"
_PART = re.compile(r"(.+)\.lora_(?:embedding_)?(A|B|magnitude_vector)(?:\.default)?(?:\.weight)?")
_COPY = re.compile(r"\.modules_to_save(?:\.default)?")


class _Config(BaseModel):
    peft_type: Literal["LORA"] = "LORA"
    lora_alpha: float
    alpha_pattern: dict[str, float] | None = None
    use_rslora: bool = False
    fan_in_fan_out: bool = False
    # These change the base as the adapter is made, so the original is not what it adds to.
    init_lora_weights: bool | Literal["gaussian", "eva", "orthogonal"] = True


class Adapted(Tensors):
    def __init__(self, folder: Path, base: Tensors) -> None:
        try:
            self._config = _Config.model_validate_json(read_bytes(folder / ADAPTER_CONFIG))
        except ValidationError as error:
            key = next(iter(error.errors()[0]["loc"]), "content")
            raise LacunaError(
                f"{folder / ADAPTER_CONFIG} has a {key} that is not plain LoRA. Merge the adapter."
            ) from None
        self.source, self.entries = str(folder), dict(base.entries)
        self._base, self._adapter = base, Checkpoint(folder)
        self._parts: dict[str, dict[str, str]] = {}
        for stored, entry in self._adapter.entries.items():
            part = _PART.fullmatch(stored)
            name = f"{part[1]}.weight" if part else _COPY.sub("", stored)
            if name not in base.entries and "lm_head" not in name:
                raise LacunaError(
                    f"The original has no tensor for {entry.name} of {folder}. "
                    "Name the model that the adapter was trained on."
                )
            if part and name not in base.entries:
                raise LacunaError(f"{entry.name} adapts a tied tensor. Merge the adapter.")
            self._parts.setdefault(name, {})[part[2] if part else "whole"] = stored
            self.entries[name] = base.entries[name]._replace(dtype="F32") if part else entry
        for name, parts in self._parts.items():
            if parts.keys() != {"whole"}:
                self._factors(name)

    def values(self, name: str, where: Where) -> Array:
        parts = self._parts.get(name, {})
        tensors, stored = (
            (self._adapter, parts["whole"]) if "whole" in parts else (self._base, name)
        )
        if parts.keys() <= {"whole"}:
            return tensors.values(stored, where)
        left, right = self._factors(name)
        width = right.shape[1]
        if isinstance(where, slice):
            start, stop, _ = where.indices(self.entries[name].size)
            rows = np.arange(start // width, -(-stop // width))
            places: Where = slice(start % width, start % width + stop - start)
            whole_rows: Where = slice(int(rows[0]) * width, (int(rows[-1]) + 1) * width)
        else:
            rows, row_of = np.unique(where // width, return_inverse=True)
            places = row_of * width + where % width
            whole_rows = (rows[:, None] * width + np.arange(width)).reshape(-1)
        merged = as_float32(tensors.values(stored, whole_rows)).reshape(-1, width)
        merged = merged + left[rows] @ right
        if "magnitude_vector" in parts:  # DoRA sets the length of each row
            lengths = self._matrix(parts["magnitude_vector"]).reshape(-1)[rows]
            merged *= (lengths / np.linalg.norm(merged, axis=1))[:, None]
        values: Array = merged.reshape(-1)[places]
        return values

    def _factors(self, name: str) -> tuple[Array, Array]:
        """Two matrices whose product is the update."""
        parts, config, entry = self._parts[name], self._config, self.entries[name]
        if not {"A", "B"} <= parts.keys():
            raise LacunaError(
                f"{self.source} lacks one LoRA factor of {entry.name}. Save it again."
            )
        left, right = self._matrix(parts["B"]), self._matrix(parts["A"])
        module, rank = entry.name.removesuffix(".weight"), len(right)
        patterns = (config.alpha_pattern or {}).items()
        alphas = (alpha for key, alpha in patterns if re.fullmatch(rf"(.*\.)?({key})", module))
        left = left * np.float32(
            next(alphas, config.lora_alpha) / rank ** (0.5 if config.use_rslora else 1)
        )
        flipped = config.fan_in_fan_out or "lora_embedding" in parts["A"]
        if flipped:
            left, right = right.T, left.T
        if (len(left), *right.shape) != (entry.shape[0], left.shape[-1], entry.shape[-1]):
            raise LacunaError(
                f"The adapter in {self.source} has a wrong shape for {entry.name}. "
                "Name the model that it was trained on."
            )
        if flipped and "magnitude_vector" in parts:
            raise LacunaError(f"DoRA on {entry.name} cannot be read in place. Merge the adapter.")
        return left, right

    def _matrix(self, stored: str) -> Array:
        shape = self._adapter.entries[stored].shape
        return as_float32(self._adapter.values(stored, slice(None))).reshape(shape)


def open_weights(path: Path, original: Tensors) -> Tensors:
    return Adapted(path, original) if (path / ADAPTER_CONFIG).is_file() else Checkpoint(path)
