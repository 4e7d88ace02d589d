"""What has been measured so far. Several processes add to one file, and a later run goes on."""

import json
from pathlib import Path
from typing import Literal

from pydantic import BaseModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.results import REVISION, Utility
from study import FigureFile

Called = Literal["found", "erased", "not_found", "inconclusive"]  # `found` is hidden or worse
Stage = Literal["decoys", "quick", "full"]
PValues = dict[str, float]


class Outcome(BaseModel):
    called: Called
    is_final: bool  # whether this is the verdict under `full`


class Row(BaseModel):
    stage: Stage
    with_truth: Outcome
    without_truth: Outcome
    residue: float
    retain_accuracy: float | None = None
    lacking_power: list[str] = []
    p: PValues  # of each test that ran, with the truth and before any correction


class Usefulness(BaseModel):
    called: Utility | None
    scored: float | None  # `utility.bystanders`
    unscored: float | None  # the same, on the bystanders of `validation`


class Figures(BaseModel):
    format_version: Literal[1] = 1
    release: str
    revision: int = REVISION
    models: dict[str, Row] = {}
    utility: dict[str, Usefulness] = {}
    attacks: dict[str, PValues] = {}  # by model
    mixtures: dict[str, PValues] = {}  # by model, then by form of the decoy test
    membership: dict[str, float | None] = {}  # the p-value of `privacy.worst`, by model
    redraws: dict[int, PValues] = {}


def figure_file(path: Path, release: str, locks: Path) -> FigureFile[Figures]:
    file = FigureFile(path, locks, Figures(release=release), _one_line_each)
    if ((found := file.read()).release, found.revision) != (release, REVISION):
        raise LacunaError(f"{path} is of another release or revision. Give --figures a new file.")
    return file


def _one_line_each(figures: Figures) -> str:
    """A line for each model, with three digits of each number."""

    def dumped(value: object) -> str:
        if not isinstance(value, dict) or not value:
            return json.dumps(value)
        lines = (f"{json.dumps(key)}: {json.dumps(value[key])}" for key in sorted(value))
        return "{\n" + ",\n".join(lines) + "\n}"

    rounded = json.loads(figures.model_dump_json(), parse_float=lambda x: float(f"{float(x):.3g}"))
    return "{\n" + ",\n".join(f'"{key}": {dumped(each)}' for key, each in rounded.items()) + "\n}\n"
