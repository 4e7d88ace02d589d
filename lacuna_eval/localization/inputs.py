"""Opening what `localize` compares."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.adapter import open_weights
from lacuna_eval.io.checkpoint import Checkpoint, Tensors
from lacuna_eval.release.opening import MASKS_FOLDER, REFERENCE_FOLDERS, TWIN_FOLDER, Release


@dataclass(frozen=True)
class GroundTruth:
    masks: Path
    forget_groups: Sequence[int]
    original: Path | None = None
    base: Path | None = None
    twin: Path | None = None

    @classmethod
    def of(cls, release: Release, with_base: bool, with_twin: bool) -> "GroundTruth":
        """Locate those parts of a release's truth that are asked for, since hashing is slow."""
        base = REFERENCE_FOLDERS["base"]
        return cls(
            release.path(MASKS_FOLDER),
            release.manifest.forget_groups,
            release.path(REFERENCE_FOLDERS["injected"]),
            release.path(base) if with_base and release.has(base) else None,
            release.path(TWIN_FOLDER) if with_twin else None,
        )


@dataclass(frozen=True)
class Inputs:
    masks: Tensors
    forget_groups: Sequence[int]
    original: Tensors | None = None
    model: Tensors | None = None
    scores: Tensors | None = None
    base: Tensors | None = None
    twin: tuple[Tensors, Tensors] | None = None  # the twin after the method, and before
    runs: Sequence[Tensors] = ()


def opened(
    truth: GroundTruth,
    model: Path | Tensors | None,
    scores: Path | None = None,
    twin_model: Path | None = None,
    runs: Sequence[Path] = (),
) -> Inputs:
    original, base, twin, given = (
        Checkpoint(path) if path else None
        for path in (truth.original, truth.base, truth.twin, scores)
    )
    if twin_model and not twin:
        raise LacunaError("--twin-model needs the twin that it was made from. Add --twin.")
    if isinstance(model, Path):
        assert original is not None
        model = open_weights(model, original)
    return Inputs(
        Checkpoint(truth.masks),
        truth.forget_groups,
        original,
        model,
        given,
        base,
        (open_weights(twin_model, twin), twin) if twin_model and twin else None,
        [open_weights(run, original) for run in runs if original],
    )
