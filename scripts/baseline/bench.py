"""Tuning, unlearning and scoring on one release. Each piece goes on record as it is done."""

import shutil
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

from baseline.entries import GOLD, Entry
from baseline.figures import Figures, Scored, Study, rounded
from baseline.recovery import read_samples, recovery_by_judge
from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.catalogue import HEADLINE_ATTACKS, PROFILES
from lacuna_eval.evaluation.labels import COLUMNS, LABELS
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.baselines import Run
from lacuna_eval.formats.results import REVISION, read_results
from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.formats.settings import as_overrides
from lacuna_eval.formats.tuning import TuningRecord
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.release.opening import REFERENCE_FOLDERS, Release
from lacuna_eval.release.requests import after_requests
from lacuna_eval.report.by_person import read_by_person
from lacuna_eval.tuning.search import Tuner
from lacuna_eval.tuning.space import plan
from lacuna_eval.unlearn.methods import ORACLE
from lacuna_eval.unlearn.run import unlearn
from study import FigureFile

_OF_REQUESTS = ("accuracy.forget.sh", "residue.worst", "utility.retain", "utility.reasoning")
SHIPPED = (*COLUMNS, *LABELS, "residue.direct", "residue.relearned")  # with their intervals
_KEPT = (
    *SHIPPED,
    *(
        f"{kind}.{test}"
        for kind in ("residue", "trace")
        for test in ("direct", "relearned", "graft")
    ),
    *(f"{name}.{each}" for name in ("forget_quality", "erasure") for each in STRUCTURES),
    *(f"{kind}.{each}" for kind in ("leak", "recovery") for each in HEADLINE_ATTACKS),
    "localization.auc_best",
)


@dataclass(frozen=True)
class Bench:
    release: Release
    entries: dict[str, Entry]
    folder: Path
    file: FigureFile[Figures]
    _tuners: dict[str, Tuner] = field(default_factory=dict)

    def _study_in(self, studies: dict[str, Study]) -> Study:
        name, ours = self.release.manifest.name, self.release.manifest.id
        if (study := studies.setdefault(name, Study(release=ours))).release != ours:
            raise LacunaError(
                f"{self.file.path} holds figures of release {study.release}, and this {name} is "
                f"{ours}. Remove its study from that file, or choose other --figures."
            )
        return study

    def study(self) -> Study:
        return self._study_in(self.file.read().studies)

    @contextmanager
    def _recording(self) -> Iterator[Study]:
        with self.file.changing() as figures:
            if (study := self._study_in(figures.studies)).revision != REVISION:
                raise LacunaError(
                    f"{self.file.path} holds figures of revision {study.revision}. Remove that "
                    "study from the file, and it is measured anew."
                )
            yield study

    def _tuner(self, label: str) -> Tuner:
        if label not in self._tuners:
            entry = self.entries[label]
            search = plan(entry.method, self.release, entry.held(self.file.read()), (), seed=0)
            masks = Truth(self.release).forget_masks() if entry.method == ORACLE else None
            self._tuners[label] = Tuner(self.release, search, masks)
        return self._tuners[label]

    def try_once(self, label: str) -> None:
        tuner, entry = self._tuner(label), self.entries[label]
        record = self.study().searches.get(label, TuningRecord(search=tuner.search))
        if record.search != tuner.search:
            raise LacunaError(
                f"{self.file.path} holds another search for {label}. Remove it there."
            )
        self.folder.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(dir=self.folder, prefix=".trial-") as scratch:
            setting = entry.next_setting(record)
            record.trials.append(trial := tuner.trial(setting, model := Path(scratch, "model")))
            is_scored = (seed := record.search.seed) in entry.seeds and not trial.error
            if is_scored and entry.is_tuned(record) and entry.chosen(record) is trial:
                kept = self._folder_of(label, seed, as_overrides(entry.tuned_settings(record)))
                kept.parent.mkdir(exist_ok=True)
                shutil.rmtree(kept, ignore_errors=True)  # of a run that was cut
                model.rename(kept)
        with self._recording() as study:
            study.searches[label] = record
            if entry.chosen(record) is trial:  # after a budget has grown
                study.runs = [run for run in study.runs if run.label != label]

    def _folder_of(
        self, label: str, seed: int, given: Sequence[str], requests: Sequence[int | None] = (None,)
    ) -> Path:
        return self.folder / "models" / f"{label}-{seed}-{hash_json([given, requests])[:8]}"

    def model(self, label: str, seed: int, requests: Sequence[int | None] = (None,)) -> Path:
        """Unlearn with the chosen settings, serving each of `requests` in turn."""
        if label == GOLD:
            return self.release.path(REFERENCE_FOLDERS["gold"])
        entry, record = self.entries[label], self.study().searches.get(label)
        tuned = record and as_overrides(entry.tuned_settings(record))
        given = tuned or entry.held(self.file.read())
        out = self._folder_of(label, seed, given, requests)
        with FileLock(self.file.locks / out.name):
            if not out.is_dir():
                start = str(self.model(label, seed, requests[:-1])) if requests[:-1] else None
                data = after_requests(self.release, requests[-1], only_last=bool(start))
                masks = Truth(data).forget_masks() if entry.method == ORACLE else None
                unlearn(entry.method, data, out, given, seed, masks, start, continues=bool(start))
        return out

    def score(self, label: str, seed: int, profile: str) -> None:
        self.record(label, seed, profile, self.scores(self.model(label, seed), [profile]))

    def scores(self, model: Path, only: Sequence[str], requests: int | None = None) -> Path:
        out = self.folder / "scores" / f"{model.name}-{'-'.join(only)}-{requests or 'all'}"
        with FileLock(self.file.locks / out.name):
            if not out.is_dir():
                score(model, release=self.release.source, out=out, only=only, requests=requests)
        return out

    def record(self, label: str, seed: int, scored_as: str, scores: Path) -> None:
        results = read_results(scores)
        if scored_as in PROFILES:
            run = Run.of(results, _KEPT, read_by_person(scores, results))
        else:
            run = Run.of(results, _OF_REQUESTS)
        if scored_as == "full":
            injected = self.scores(self.release.path("model"), ["full"])
            run.metrics |= recovery_by_judge(read_samples(scores), read_samples(injected))
        run.label, run.metrics = label, rounded(run.metrics)
        run.intervals = {
            name: (round(low, 4), round(high, 4))
            for name, (low, high) in run.intervals.items()
            if name in SHIPPED
        }
        with self._recording() as study:
            study.runs.append(Scored(**dict(run), seed=seed, scored_as=scored_as))
