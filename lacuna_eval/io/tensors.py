"""Tensors by name, which are read, made and saved one at a time."""

import json
import os
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Any

from safetensors import safe_open
from safetensors.torch import save_file
from torch import Tensor
from torch.nn import Module

from lacuna_eval.distributed.processes import on_main, world
from lacuna_eval.distributed.shards import full_tensor

SHARD_BYTES = 2 * 10**9


@dataclass(frozen=True, eq=False)
class LazyTensors(Mapping[str, Tensor]):
    """Tensors by name, each of which is made when it is asked for, and not kept."""

    source: Mapping[str, Any]
    make: Callable[[Any], Tensor]

    def __getitem__(self, name: str) -> Tensor:
        return self.make(self.source[name])

    def __contains__(self, name: object) -> bool:
        return name in self.source

    def __iter__(self) -> Iterator[str]:
        return iter(self.source)

    def __len__(self) -> int:
        return len(self.source)


def read_tensors(folder: Path) -> Mapping[str, Tensor]:
    """Open a folder of safetensors files. Each tensor is read when it is asked for."""
    places: dict[str, tuple[Path, str]] = {}
    for path in sorted(folder.glob("*.safetensors")):
        with safe_open(path, "pt") as file:
            places |= {name: (path, name) for name in file.keys()}  # noqa: SIM118
    return LazyTensors(places, lambda place: _read(*place))


def _read(path: Path, name: str) -> Tensor:
    with safe_open(path, "pt") as file:
        tensor: Tensor = file.get_tensor(name)
    return tensor


def full_state_dict(model: Module) -> Mapping[str, Tensor]:
    """Return a model's weights, each gathered from the processes when it is asked for."""
    return LazyTensors(model.state_dict(), full_tensor)


def save_tensors(tensors: Mapping[str, Tensor], folder: Path, stem: str) -> None:
    """Save as one file, or as shards with an index. Only one shard is in memory at a time."""
    shards: list[list[str]] = []
    waiting: dict[str, Tensor] = {}
    names, size, total = [], 0, 0
    for count, (name, tensor) in enumerate(tensors.items(), 1):
        names.append(name)
        size += tensor.nbytes
        if world.rank == 0:
            waiting[name] = _alone(tensor.cpu())
        if size >= SHARD_BYTES or count == len(tensors):
            on_main(partial(_write, waiting, folder / str(len(shards))))
            shards.append(names)
            waiting, names, size, total = {}, [], 0, total + size
    on_main(lambda: _name_shards(shards, total, folder, stem))


def _alone(tensor: Tensor) -> Tensor:
    """Copy a part of another tensor, such as one expert. Safetensors refuses shared memory."""
    is_part = tensor.untyped_storage().nbytes() != tensor.nbytes
    return (tensor.clone() if is_part else tensor).contiguous()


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
