"""Making a release's files from its patch and the public model, the same on every machine."""

import json
import shutil
import zlib
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from lacuna_eval.errors import LacunaError, UnavailableError
from lacuna_eval.formats.patch import COUNTS, Patch
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.hub import HubId, fetch
from lacuna_eval.io.output import replaced_file, watching_disk
from lacuna_eval.io.progress import notice
from lacuna_eval.io.tensors import read_tensors

_TYPES = {"F32": torch.float32, "BF16": torch.bfloat16, "U8": torch.uint8}


def moved(weights: Tensor, counts: Tensor, step: float) -> Tensor:
    """Move weights by whole steps. The product is exact, so only IEEE's own rounding is left."""
    return (weights.float() + counts.float() * step).bfloat16().float()


def make_files(patch: Patch, folder: Path, hashes: Mapping[str, str]) -> None:
    """Write the files that `hashes` names into the patch's folder. None appears unless it fits."""
    source = _fetched(patch)
    for name, digest in hashes.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        with watching_disk(folder), replaced_file(folder / name) as scratch:
            if name in patch.copies:
                shutil.copyfile(source / patch.copies[name], scratch)
            else:
                notice(f"Making {folder / name} from its patch. This is done once.")
                with suppress(zlib.error):  # the counts are damaged
                    _write(scratch, patch.headers[name], _maker(patch, name, source, folder))
            if not scratch.is_file() or hash_file(scratch) != digest:
                raise LacunaError(
                    f"The patch in {folder} does not give the {name} that the manifest lists. "
                    "Delete that folder and try again. If that fails too, report a bug."
                )


def _fetched(patch: Patch) -> Path:
    source = HubId.parse(patch.source)
    try:
        paths = [fetch(source, "model", *each) for each in patch.source_files.items()]
    except LacunaError as error:
        raise UnavailableError(
            f"This release is a patch to {source.repo}, which could not be fetched. Run `hf "
            f"download {source.repo} {' '.join(patch.source_files)} --revision {source.revision}` "
            "where the Hub can be reached, and copy that machine's Hugging Face cache to this "
            f"one. {error}"
        ) from None
    return paths[0].parent


def _maker(patch: Patch, name: str, source: Path, folder: Path) -> Callable[[str], Tensor]:
    changes = [each for each in patch.changes if name in each.files]
    if Path(name).name.startswith("masks"):
        return lambda tensor: torch.from_numpy(patch.masks[tensor].labels())
    public = read_tensors(source)
    counts = np.frombuffer(zlib.decompress((folder / COUNTS).read_bytes()), np.int8)

    def changed(tensor: str) -> Tensor:
        weights = public[tensor].float()
        for each in (each for each in changes if each.tensor == tensor):
            inside = torch.from_numpy(each.draw.labels() == each.label)
            its_counts = torch.tensor(counts[slice(*each.counts)])
            weights[inside] = moved(weights[inside], its_counts, each.step)
        return weights

    return changed


def _write(path: Path, header: str, make: Callable[[str], Tensor]) -> None:
    """Write safetensors under the header as it was, which another version might word otherwise."""
    entries = {name: each for name, each in json.loads(header).items() if name != "__metadata__"}
    with path.open("wb") as file:
        file.write(len(header.encode()).to_bytes(8, "little") + header.encode())
        for name in sorted(entries, key=lambda name: entries[name]["data_offsets"]):
            values = make(name).to(_TYPES[entries[name]["dtype"]])
            file.write(values.flatten().view(torch.uint8).numpy().data)
