"""Saving tensors that every process helps to gather, and the first one writes."""

import json
import os
from collections.abc import Mapping
from functools import partial
from pathlib import Path

from safetensors.torch import save_file
from torch import Tensor

from lacuna_eval.parallel.processes import on_main, team

SHARD_BYTES = 2 * 10**9


def save_tensors(tensors: Mapping[str, Tensor], folder: Path, stem: str) -> None:
    """One file, or shards with an index. Only the shard being written is in memory."""
    shards: list[list[str]] = []
    waiting: dict[str, Tensor] = {}
    names, size, total = [], 0, 0
    for count, (name, tensor) in enumerate(tensors.items(), 1):
        names.append(name)
        size += tensor.nbytes
        if team.rank == 0:
            waiting[name] = tensor.cpu().contiguous()
        if size >= SHARD_BYTES or count == len(tensors):
            on_main(partial(_write, waiting, folder / str(len(shards))))
            shards.append(names)
            waiting, names, size, total = {}, [], 0, total + size
    on_main(lambda: _name_shards(shards, total, folder, stem))


def _write(tensors: dict[str, Tensor], path: Path) -> None:
    save_file(tensors, path, {"format": "pt"})
    with path.open("r+b") as file:  # a finished stage has to outlast a power cut
        os.fsync(file.fileno())


def _name_shards(shards: list[list[str]], total: int, folder: Path, stem: str) -> None:
    places: dict[str, str] = {}
    for number, names in enumerate(shards):
        part = f"-{number + 1:05}-of-{len(shards):05}" if len(shards) > 1 else ""
        path = (folder / str(number)).rename(folder / f"{stem}{part}.safetensors")
        places |= dict.fromkeys(names, path.name)
    if len(shards) > 1:
        index = {"metadata": {"total_size": total}, "weight_map": places}
        (folder / f"{stem}.safetensors.index.json").write_text(json.dumps(index, indent=2), "utf-8")
