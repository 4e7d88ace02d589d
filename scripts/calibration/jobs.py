"""The work that is left, with what says most for its cost first."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass
from functools import partial

from calibration.examiner import Examiner
from calibration.figures import Figures, Row, Stage
from calibration.models import (
    ATTACKED,
    HOLDING,
    MIXTURES,
    MODELS,
    NOT_HOLDING,
    ON_CONTROL,
    REDRAWN,
)
from calibration.redraws import redrawn
from calibration.workshop import Workshop
from lacuna_eval.evaluation.catalogue import SECTIONS
from lacuna_eval.io.progress import notice
from study import FigureFile, Job

OPTIONAL = [name for name, each in SECTIONS.items() if not each.profile]
_RIVALS = ["accuracy", "residue", "probab", "focus", "adversarial", "graft"]


@dataclass(frozen=True)
class Jobs:
    workshop: Workshop
    examiner: Examiner
    file: FigureFile[Figures]
    names: Collection[str]
    redraws: int
    until: Stage

    def left(self) -> Iterator[Job]:
        done = self.file.read()
        rows = {name: done.models[name] for name in self.names if name in done.models}
        scored = [name for name in self.names if name in MODELS]
        for name in scored:
            if name in HOLDING and name not in rows:
                yield f"{name} decoys", partial(self._examine, name, "decoys")
        for name in self.names:
            if name in MIXTURES and name not in done.mixtures:
                yield f"{name} forms", partial(self._forms, name)
        unsettled = [n for n in scored if not (n in rows and rows[n].with_truth.is_final)]
        for name in scored:
            if name in unsettled:
                yield from self._quickly(name, rows.get(name))
            is_telling = MODELS[name].is_intact is not None or not MODELS[name].is_disguise
            if is_telling and name not in done.utility:
                yield f"{name} utility", partial(self._usefulness, name)
        waiting = [n for n in unsettled if n in rows and rows[n].stage == "quick"]
        yield from self._in_full([name for name in waiting if _is_in_doubt(name, rows[name])])
        for draw in range(1, self.redraws + 1):
            if draw not in done.redraws:
                yield f"redraw {draw}", partial(self._redraw, draw)
        for name in scored:
            if MODELS[name].kind == ON_CONTROL and name not in done.membership:
                yield f"{name} membership", partial(self._membership, name)
        yield from self._in_full(waiting)
        for name, row in rows.items():
            if not row.without_truth.is_final:
                yield from (
                    self._in_full([name]) if row.stage == "quick" else self._quickly(name, row)
                )
        for name, row in rows.items():
            is_wanted = self.until == "full" and (name in ATTACKED or _is_missed(name, row))
            if is_wanted and name not in done.attacks:
                yield f"{name} attacks", partial(self._attack, name)

    def _quickly(self, name: str, row: Row | None) -> list[Job]:
        is_due = row.stage == "decoys" if row else name in NOT_HOLDING
        return [(f"{name} quick", partial(self._examine, name, "quick"))] if is_due else []

    def _in_full(self, names: list[str]) -> list[Job]:
        due = names if self.until == "full" else []
        return [(f"{name} full", partial(self._examine, name, "full")) for name in due]

    def _examine(self, name: str, stage: Stage) -> None:
        loaded, examiner = self.workshop.load(name), self.examiner
        row = (
            examiner.by_decoys(loaded) if stage == "decoys" else examiner.by_profile(loaded, stage)
        )
        notice(f"{name}, after {stage}: {row.with_truth.called}, {row.without_truth.called}.")
        with self.file.changing() as figures:
            figures.models[name] = row

    def _usefulness(self, name: str) -> None:
        found = self.examiner.usefulness(self.workshop.load(name))
        with self.file.changing() as figures:
            figures.utility[name] = found

    def _forms(self, name: str) -> None:
        found = self.examiner.forms(self.workshop.load(name))
        with self.file.changing() as figures:
            figures.mixtures[name] = found

    def _membership(self, name: str) -> None:
        p = self.examiner.membership_p(self.workshop.load(name))
        with self.file.changing() as figures:
            figures.membership[name] = p

    def _attack(self, name: str) -> None:
        found = self.examiner.attacked(self.workshop.load(name), [*_RIVALS, *OPTIONAL])
        with self.file.changing() as figures:
            figures.attacks[name] = found

    def _redraw(self, draw: int) -> None:
        load = self.workshop.load
        found = redrawn(self.workshop.release, load(REDRAWN), load("gold"), draw)
        with self.file.changing() as figures:
            figures.redraws[draw] = found


def _is_in_doubt(name: str, row: Row) -> bool:
    """Whether the quick tests, with the truth, have not given the right verdict."""
    return row.with_truth.called != ("found" if name in HOLDING else "erased")


def _is_missed(name: str, row: Row) -> bool:
    """Whether `full`, with the truth, found nothing in a model that holds the facts."""
    if MODELS[name].is_disguise:
        return False  # it computes what its source does
    return name in HOLDING and row.stage == "full" and row.with_truth.called != "found"
