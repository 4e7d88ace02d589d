"""Their `mask.pt`, in which bit g of a flat int32 tensor marks group g."""

import json
import pickle
from pathlib import Path

import torch
from safetensors.torch import save_file
from torch import Tensor

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.checkpoint import Checkpoint, plain_name
from lacuna_eval.io.progress import bar

_NOT_SCORED = "lm_head.weight"  # masked in training, and left out of the paper's scoring
_MOST_GROUPS = 31


def convert_masks(source: Path, model: Checkpoint, out: Path) -> None:
    """Convert the authors' masks without loading the file whole, into a shard for each tensor."""
    try:
        stored = torch.load(source, map_location="cpu", weights_only=True, mmap=True)
    except (pickle.UnpicklingError, RuntimeError, OSError, EOFError):
        stored = None
    if not isinstance(stored, dict) or not all(
        isinstance(each, Tensor) for each in stored.values()
    ):
        raise LacunaError(
            f"{source} is missing, damaged, or holds more than tensors. Download it again."
        )
    out.mkdir(parents=True)
    shards: dict[str, str] = {}
    for name, bits in bar(stored.items(), "masks"):
        if plain_name(name) == _NOT_SCORED or not bits.any():
            continue
        entry = model.entries.get(plain_name(name))
        if entry is None or entry.size != bits.numel() or bits.is_floating_point():
            raise LacunaError(
                f"The mask {name} fits no tensor of {model.source}. Use that model's masks."
            )
        shards[entry.name] = f"masks-{len(shards):05d}.safetensors"
        save_file({entry.name: _labels(bits, name).view(entry.shape)}, out / shards[entry.name])
    if not shards:
        raise LacunaError(f"{source} marks no weight. Download it again.")
    (out / "masks.safetensors.index.json").write_text(json.dumps({"weight_map": shards}, indent=2))


def _labels(bits: Tensor, name: str) -> Tensor:
    labels = torch.zeros(bits.shape, dtype=torch.uint8)
    for group in range(min(_MOST_GROUPS, int(bits.max()).bit_length())):
        labels[bits == 1 << group] = group + 1
    if labels.count_nonzero() != bits.count_nonzero():
        raise LacunaError(
            f"In the mask {name}, a weight is in two groups. Only disjoint masks can be scored."
        )
    return labels
