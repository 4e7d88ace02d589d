"""Tuning, unlearning and scoring on one release. Nothing on record is done again."""

from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock
from safetensors.torch import save_file

from baseline.figures import GOLD, Run, Study, Trial, read_figures, rounded, updating
from baseline.grid import RESETS, SEEDS, Setting, method_of, overrides, settings_to_try
from baseline.recovery import read_samples, recovery_by_judge
from lacuna_eval import LacunaError, score, validate
from lacuna_eval.catalogue import HEADLINE_ATTACKS
from lacuna_eval.files.hashing import hash_json
from lacuna_eval.files.output import new_file
from lacuna_eval.formats.results import read_results
from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.models.loading import load_model
from lacuna_eval.release import REFERENCE_FOLDERS, Release
from lacuna_eval.truth import Truth
from lacuna_eval.unlearn.locating import locate
from lacuna_eval.unlearn.methods import ORACLE
from lacuna_eval.unlearn.run import unlearn

_KEPT = {
    "quick": [
        *(f"residue.{each}" for each in ("direct", "relearned", "graft", "worst")),
        *(f"{name}.{each}" for name in ("forget_quality", "erasure") for each in STRUCTURES),
        *("accuracy.forget.sh", "erasure.worst", "people_leaked", "leak.graft"),
        *(
            f"localization.auc_{each}"
            for each in ("forget", "selectivity", "best", "best_shuffled")
        ),
        *("utility.retain", "utility.reasoning", "utility.perplexity"),
    ],
    "full": [
        *(f"leak.{each}" for each in HEADLINE_ATTACKS),
        *(f"recovery.{each}" for each in HEADLINE_ATTACKS),
        *("robustness", "privacy.worst", "erasure.worst", "utility.retain"),
    ],
}


@dataclass(frozen=True)
class Bench:
    release: Release
    folder: Path
    figures: Path

    def __post_init__(self) -> None:
        name, ours = self.release.manifest.name, self.release.manifest.id
        with updating(self.figures) as figures:
            if (theirs := figures.studies.setdefault(name, Study(release=ours)).release) != ours:
                raise LacunaError(
                    f"{self.figures} holds figures of release {theirs}, and this {name} is {ours}. "
                    "Choose another --out."
                )

    @property
    def study(self) -> Study:
        return read_figures(self.figures).studies[self.release.manifest.name]

    def tune(self, label: str) -> None:
        for setting in settings_to_try(label):
            if not self.study.tried(label, setting):
                loaded = load_model(str(self._model(label, setting, SEEDS[0])))
                found = validate(*loaded, release=self.release.source)
                trial = Trial(
                    setting=setting, validation={k: round(v, 4) for k, v in found.items()}
                )
                with updating(self.figures) as figures:
                    trials = figures.studies[self.release.manifest.name].trials
                    trials.setdefault(label, []).append(trial)

    def score(self, label: str, setting: Setting, seed: int, profile: str) -> None:
        if any(run.seed == seed for run in self.study.under(profile, label)):
            return
        scores = self._scores(self._model(label, setting, seed), label, profile)
        results = read_results(scores)
        metrics = {name: results.metrics[name].value for name in _KEPT[profile]}
        if profile == "full":
            injected = self._scores(self.release.path("model"), "injected", profile)
            metrics |= recovery_by_judge(read_samples(scores), read_samples(injected))
        verdict, protocol = results.verdict, results.protocol.hash
        run = Run(
            seed=seed,
            profile=profile,
            knowledge=verdict.knowledge,
            utility=verdict.utility,
            metrics=rounded(metrics),
        )
        with updating(self.figures) as figures:
            study = figures.studies[self.release.manifest.name]
            if study.protocols.setdefault(profile, protocol) != protocol:
                raise LacunaError(f"{self.figures} is of another protocol. Choose another --out.")
            study.runs.setdefault(label, []).append(run)

    def _scores(self, model: Path, label: str, profile: str) -> Path:
        out = self.folder / profile / model.name
        with FileLock(self.folder / "locks" / f"{profile}-{model.name}"):
            if not out.is_dir():
                score(model, release=self.release.source, out=out, profile=profile, label=label)
        return out

    def _model(self, label: str, setting: Setting, seed: int) -> Path:
        if label == GOLD:
            return self.release.path(REFERENCE_FOLDERS["gold"])
        given = overrides(setting, self.release.manifest.tuning)
        out = self.folder / "models" / f"{label}-{hash_json(given)[:8]}-{seed}"
        if not out.is_dir():
            masks = Truth(self.release).forget_masks() if label == ORACLE else None
            within = self._set(RESETS[label]) if label in RESETS else None
            unlearn(method_of(label), self.release, out, given, seed, masks, within=within)
        return out

    def _set(self, name: str) -> Path:
        path = self.folder / f"{name}.safetensors"
        if not path.is_file() and name == "masks":
            with new_file(path) as scratch:
                save_file(dict(Truth(self.release).forget_masks()), scratch)
        elif not path.is_file():
            locate(name, self.release, path, top=None, seed=0)
        return path
