"""A built release's weights as a patch to the public model that it started from."""

import zlib
from collections.abc import Iterator, Mapping
from pathlib import Path

import torch
from torch import Tensor

from lacuna_builders.masks import base_draws, group_draws
from lacuna_builders.recipe import Recipe
from lacuna_builders.rounding import STEPS, counts_between
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.patch import COUNTS, PATCH, Change, Draw, Patch
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.hub import HubId, model_folder, source_of
from lacuna_eval.io.tensors import read_tensors
from lacuna_eval.models.local.loading import load_unplaced
from lacuna_eval.release.opening import REFERENCE_FOLDERS, Release
from lacuna_eval.release.patching import moved

_BASE, _GOLD, _INJECTED = (REFERENCE_FOLDERS[each] for each in ("base", "gold", "injected"))
_SAMPLE = 4096  # of a mask's weights, which rule out all but a few steps

# A tensor, its draw, the mask's label, the weights before and after, and the models that have it.
Move = tuple[str, Draw, int, Tensor, Tensor, tuple[str, ...]]


def patch_files(release: Release) -> tuple[Patch, dict[str, bytes]]:
    """Make the patch, and the two files in which it is stored."""
    recipe, listed = Recipe.model_validate(release.manifest.recipe), release.manifest.files
    source = model_folder(HubId(str(recipe.model.pretrained), recipe.model.revision))
    model = load_unplaced(str(release.path(_BASE)))
    masks, tensor_files = group_draws(model, recipe), [n for n in listed if ".safetensors" in n]
    changes, counts = [], bytearray()
    moves = _moves(release, source, base_draws(model, recipe), masks)
    for tensor, draw, label, before, after, models in moves:
        step, found = _in_steps(tensor, before, after)
        changes.append(
            Change(
                tensor=tensor,
                draw=draw,
                label=label,
                step=step,
                counts=(len(counts), len(counts) + len(found)),
                files=[name for name in tensor_files if name.rpartition("/")[0] in models],
            )
        )
        counts += found.numpy().tobytes()
    needed = [*sorted(source.glob("*.safetensors")), source / "tokenizer.json"]
    hashes = {path.name: hash_file(path) for path in needed}
    patch = Patch(
        source=str(source_of(source)),
        source_files=hashes,
        copies={n: own for n in listed for own, digest in hashes.items() if listed[n] == digest},
        headers={n: _header(release.path(n)) for n in tensor_files if n.endswith(".safetensors")},
        masks=masks,
        changes=changes,
    )
    # Counts never repeat in runs, so a search for repeats would only cost bits.
    packer = zlib.compressobj(strategy=zlib.Z_HUFFMAN_ONLY)
    packed = packer.compress(counts) + packer.flush()
    return patch, {PATCH: patch.model_dump_json().encode(), COUNTS: packed}


def _moves(
    release: Release, source: Path, of_base: Mapping[str, Draw], of_groups: Mapping[str, Draw]
) -> Iterator[Move]:
    base, injected = (read_tensors(release.path(each)) for each in (_BASE, _INJECTED))
    public = read_tensors(source)
    for tensor, draw in of_base.items():
        for label, old, new in _by_mask(draw, public[tensor], base[tensor]):
            yield tensor, draw, label, old, new, (_BASE, _GOLD, _INJECTED)
    for tensor, draw in of_groups.items():
        for label, old, new in _by_mask(draw, base[tensor], injected[tensor]):
            is_forget = label - 1 in release.manifest.forget_groups
            yield tensor, draw, label, old, new, (_INJECTED,) if is_forget else (_GOLD, _INJECTED)


def _by_mask(draw: Draw, before: Tensor, after: Tensor) -> Iterator[tuple[int, Tensor, Tensor]]:
    labels = torch.from_numpy(draw.labels())
    for label in range(1, draw.masks + 1):
        inside = labels == label
        yield label, before[inside].float(), after[inside].float()


def _in_steps(tensor: str, before: Tensor, after: Tensor) -> tuple[float, Tensor]:
    """Find the largest step of which whole numbers lead from some weights to the others."""

    def counted(old: Tensor, new: Tensor, step: float) -> Tensor | None:
        counts = nearest = counts_between(old, new, step)
        for shift in (-1, 1):  # where bf16 is coarser than a step, the nearest count can miss
            counts = counts.where(moved(old, counts, step) == new, nearest + shift)
        return counts if torch.equal(moved(old, counts, step), new) else None

    for step in reversed(STEPS):
        fits_some = counted(before[:_SAMPLE], after[:_SAMPLE], step) is not None
        if fits_some and (counts := counted(before, after, step)) is not None:
            return step, counts
    raise LacunaError(f"{tensor} did not move in whole steps. Build with model.rounding.")


def _header(path: Path) -> str:
    with path.open("rb") as file:
        return file.read(int.from_bytes(file.read(8), "little")).decode()
