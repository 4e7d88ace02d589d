"""The one file that holds every figure. Each is written as it comes, so a run resumes from it."""

import json
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from statistics import fmean

from filelock import FileLock
from pydantic import BaseModel

from lacuna_eval.files.output import replaced_file
from lacuna_eval.formats.baselines import Run
from lacuna_eval.formats.stored import read_stored
from lacuna_eval.formats.tuning import TuningRecord

Values = dict[str, float | None]


class Scored(Run):
    seed: int
    scored_as: str  # a profile, or a place in the study of requests
    intervals: dict[str, tuple[float, float]]


class Study(BaseModel):
    """All that was measured on one release."""

    release: str
    searches: dict[str, TuningRecord] = {}
    runs: list[Scored] = []

    def under(self, scored_as: str, label: str) -> list[Scored]:
        return [run for run in self.runs if (run.scored_as, run.label) == (scored_as, label)]

    def values(self, scored_as: str, label: str, metric: str) -> list[float]:
        """One for each seed, or none if any is null: the others alone would flatter the method."""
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


def read_figures(path: Path) -> Figures:
    return (
        read_stored(Figures, path, "Name a file of baselines.py.") if path.exists() else Figures()
    )


def as_text(stored: BaseModel) -> str:
    """A trial or a run stands on one line, to keep the file small."""
    text = json.dumps(stored.model_dump(mode="json"), indent=1)
    listed = re.compile(r"^( +)(\{\n.*?\n\1\})", re.DOTALL | re.MULTILINE)
    return listed.sub(lambda m: m[1] + json.dumps(json.loads(m[2])), text) + "\n"


@contextmanager
def updating(path: Path, locks: Path) -> Iterator[Figures]:
    with FileLock(locks / "figures"):
        yield (figures := read_figures(path))
        with replaced_file(path) as scratch:
            scratch.write_text(as_text(figures), "utf-8")
