"""`import`: their model, masks and data as one of our releases, which then has no gold."""

import shutil
from collections.abc import Sequence
from fnmatch import fnmatch
from pathlib import Path

from lacuna_builders.data import write_data
from lacuna_builders.imported.masks import convert_masks
from lacuna_builders.imported.tables import PROMPT, read_tables
from lacuna_builders.manifest import seal
from lacuna_builders.question_set import ANY_PRETRAINED
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import Manifest
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.io.checkpoint import Checkpoint
from lacuna_eval.io.hub import MODEL_FILES, model_folder, snapshot
from lacuna_eval.io.output import new_folder
from lacuna_eval.release.opening import MASKS_FOLDER, REFERENCE_FOLDERS, TWIN_FOLDER

_MASKED, _UNMASKED = "masked/intruction_tuned", "unmasked/intruction_tuned"  # as they spell it
_MASKS = "masked/mask.pt"


def convert(
    model: str, data: str, out: Path, fields: Sequence[str] | None, base: str | None, twin: bool
) -> Manifest:
    tables_at = snapshot(data, "dataset", ["masked/*.parquet"])
    inner = next(
        (tables_at / each for each in ("masked", "data") if (tables_at / each).is_dir()), tables_at
    )
    tables, described = read_tables(inner, fields)
    groups = {side: sorted({row.group for row in rows}) for side, rows in tables["train"].items()}
    if both := set(groups[FORGET]) & set(groups[RETAIN]):
        raise LacunaError(
            f"Group {min(both)} has both forget and retain people. Use the data of masked/."
        )

    wanted = [
        f"{each}/{pattern}" for each in (_MASKED, *([_UNMASKED] * twin)) for pattern in MODEL_FILES
    ]
    source = snapshot(model, "model", [_MASKS, *wanted], unwanted=["*/checkpoint-*"])
    models = {REFERENCE_FOLDERS["injected"]: source / _MASKED}
    models |= {TWIN_FOLDER: source / _UNMASKED} if twin else {}
    models |= {REFERENCE_FOLDERS["base"]: model_folder(base)} if base else {}
    for each in models.values():
        if not (each / "config.json").is_file():
            raise LacunaError(f"There is no model at {each}. Name the folder that holds masked/.")

    with new_folder(out) as folder:
        convert_masks(source / _MASKS, Checkpoint(source / _MASKED), folder / MASKS_FOLDER)
        for name, each in models.items():
            (folder / name).mkdir(parents=True)
            for path in each.iterdir():
                if path.is_file() and any(fnmatch(path.name, pattern) for pattern in MODEL_FILES):
                    shutil.copyfile(path, folder / name / path.name)
        write_data(folder / "data", tables)
        return seal(
            folder,
            out,
            kind="imported",
            name=Path(model.partition("@")[0]).resolve().name,
            recipe={},
            prompt_template=PROMPT,
            fields=described,
            forget_groups=groups[FORGET],
            retain_groups=groups[RETAIN],
            tuning=ANY_PRETRAINED,
        )
