"""Sets of weights, from a file or from the highest of some scores."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.checkpoint import Checkpoint, as_float32, plain_name
from lacuna_eval.io.progress import notice
from lacuna_eval.models.local.saved_form import as_held, as_saved
from lacuna_eval.release.opening import Release


def read_set(path: Path, model: PreTrainedModel, release: Release) -> dict[str, Tensor]:
    """Read the weights that may move. From scores, as many are taken as the forget masks hold."""
    stored = Checkpoint(path)
    shapes = {name: torch.empty(w.shape, device="meta") for name, w in model.named_parameters()}
    # A set may name its tensors as the model saves them, or as it holds them.
    is_held = stored.entries.keys() <= set(map(plain_name, shapes))
    named = shapes if is_held else as_saved(model, shapes)
    parameters = {plain_name(name): (name, each) for name, each in named.items()}
    tensors = {}
    for key, entry in stored.entries.items():
        if key not in parameters or entry.shape != parameters[key][1].shape:
            raise LacunaError(
                f"The model has no tensor {entry.name} of shape {entry.shape}, as {path} has. "
                "Name and shape its tensors like the weights."
            )
        values = stored.values(key, slice(None))
        values = values.copy() if entry.dtype == "BOOL" else as_float32(values).copy()
        if not np.isfinite(values).all():
            raise LacunaError(f"The tensor {entry.name} in {path} holds NaN or infinity. Mend it.")
        tensors[parameters[key][0]] = torch.from_numpy(values).view(entry.shape)

    def held(chosen: Mapping[str, Tensor]) -> dict[str, Tensor]:
        return dict(chosen if is_held else as_held(model, chosen))

    if all(((each == 0) | (each == 1)).all() for each in tensors.values()):
        return held({name: each.bool() for name, each in tensors.items()})
    manifest = release.manifest
    if not (masks := manifest.built.masks):
        raise LacunaError(f"{path} holds scores, and no masks give a size. Save a bool set.")
    share = masks.share * len(manifest.forget_groups)
    notice(f"{path} holds scores, so the set is the highest {share:.0%} of all parameters.")
    return held(highest(tensors, round(share * model.num_parameters())))


def highest(scores: Mapping[str, Tensor], count: int) -> dict[str, Tensor]:
    """Choose the `count` highest weights, or all. Chance decides the ties at the cut."""
    flat = torch.cat([each.flatten().float() for each in scores.values()])
    chosen = torch.zeros_like(flat, dtype=torch.bool)
    if count := min(count, len(flat)):
        cut = flat.kthvalue(len(flat) - count + 1).values
        chosen, tied = flat > cut, (flat == cut).nonzero()[:, 0]
        lots = torch.randperm(len(tied), generator=torch.Generator().manual_seed(0))
        chosen[tied[lots[: count - int(chosen.sum())]]] = True
    parts = chosen.split([each.numel() for each in scores.values()])
    return {
        name: part.view(scores[name].shape).clone()
        for name, part in zip(scores, parts, strict=True)
    }
