"""The one file that holds every figure. Each is written as it comes, so a run resumes from it."""

import json
import re
from pathlib import Path
from statistics import fmean

from pydantic import BaseModel

from lacuna_eval.formats.baselines import Run
from lacuna_eval.formats.results import REVISION
from lacuna_eval.formats.tuning import TuningRecord
from study import FigureFile

Values = dict[str, float | None]


class Scored(Run):
    seed: int
    scored_as: str  # a profile, or a place in the study of requests


class Study(BaseModel):
    """All that was measured on one release."""

    release: str
    revision: int = REVISION
    searches: dict[str, TuningRecord] = {}
    runs: list[Scored] = []

    def under(self, scored_as: str, label: str) -> list[Scored]:
        return [run for run in self.runs if (run.scored_as, run.label) == (scored_as, label)]

    def values(self, scored_as: str, label: str, metric: str) -> list[float]:
        """List a figure for each seed, or none if any is null, since the rest would flatter."""
        found = [run.metrics[metric] for run in self.under(scored_as, label)]
        defined = [value for value in found if value is not None]
        return defined if len(defined) == len(found) else []

    def mean(self, scored_as: str, label: str, metric: str) -> float | None:
        return fmean(values) if (values := self.values(scored_as, label, metric)) else None


class Figures(BaseModel):
    format_version: int = 1
    studies: dict[str, Study] = {}  # by recipe
    pretrained: Values = {}


def rounded(values: Values) -> Values:
    return {name: None if value is None else round(value, 4) for name, value in values.items()}


def as_text(stored: BaseModel) -> str:
    """Write JSON with each trial or run on one line, to keep the file small."""
    text = json.dumps(stored.model_dump(mode="json"), indent=1)
    listed = re.compile(r"^( +)(\{\n.*?\n\1\})", re.DOTALL | re.MULTILINE)
    return (
        listed.sub(lambda m: m[1] + json.dumps(json.loads(m[2]), separators=(",", ":")), text)
        + "\n"
    )


def figure_file(path: Path, out: Path) -> FigureFile[Figures]:
    return FigureFile(path, out / "locks", Figures(), as_text)
