"""`lacuna tune`: Optuna proposes the settings, and `validation` judges them."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from tempfile import TemporaryDirectory

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from torch import Tensor

from lacuna_eval.errors import LacunaError, UnavailableError
from lacuna_eval.formats.stored import read_stored
from lacuna_eval.formats.tuning import TUNING_RECORD, Search, Trial, TuningRecord
from lacuna_eval.io.locking import acquired
from lacuna_eval.io.output import new_folder, write_text
from lacuna_eval.io.progress import notice
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.seeding import stream
from lacuna_eval.tuning.merit import Validation, merit
from lacuna_eval.tuning.space import overrides
from lacuna_eval.unlearn.run import unlearn

_BLIND_TRIALS = 6  # before the sampler uses what it has seen


def next_setting(record: TuningRecord) -> dict[str, float]:
    """Propose a setting from the record alone, so that resuming a search changes nothing."""
    search = record.search
    if not record.trials:
        return {key: search.start[key] for key in search.ranges}
    space: dict[str, BaseDistribution] = {
        key: IntDistribution(round(each.low), round(each.high), each.log and each.low >= 1)
        if isinstance(search.start[key], int)
        else FloatDistribution(each.low, each.high, each.log)
        for key, each in search.ranges.items()
    }
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    seed = stream(search.seed, search.method, len(record.trials)).getrandbits(31)
    sampler = optuna.samplers.TPESampler(n_startup_trials=_BLIND_TRIALS, seed=seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    study.add_trials(
        optuna.trial.create_trial(params=each.setting, distributions=space, value=each.merit)
        for each in record.trials
    )
    # Three digits are enough to type, and the trial is run with what is typed.
    return {
        key: min(max(float(f"{value:.3g}"), search.ranges[key].low), search.ranges[key].high)
        if isinstance(value, float)
        else value
        for key, value in study.ask(space).params.items()
    }


@dataclass(frozen=True)
class Tuner:
    release: Release
    search: Search
    forget_masks: Mapping[str, Tensor] | None = None

    @cached_property
    def _validation(self) -> Validation:
        return Validation(self.release)

    @cached_property
    def _before(self) -> dict[str, float]:
        return self._validation.of(load_user_model(self.release.path("model"), None, False))

    def unlearn(self, setting: Mapping[str, float], out: Path, seed: int) -> None:
        given = overrides({**self.search.start, **setting})
        unlearn(self.search.method, self.release, out, given, seed, self.forget_masks)

    def trial(self, setting: dict[str, float], beside: Path) -> Trial:
        """Unlearn with one setting and measure it. One that fails has used up its trial."""
        before = self._before
        with TemporaryDirectory(dir=beside, prefix=".trial-") as folder:
            try:
                self.unlearn(setting, model := Path(folder, "model"), self.search.seed)
                found = self._validation.of(load_user_model(model, None, False))
            except UnavailableError:
                raise
            except LacunaError as error:
                return Trial(setting=setting, merit=0, error=str(error))
        rounded = {name: round(value, 4) for name, value in found.items()}
        return Trial(setting=setting, merit=round(merit(found, before), 4), validation=rounded)

    def tune(self, trials: int, out: Path) -> TuningRecord:
        """Run the trials, and write the best one's model with the record. The same call resumes."""
        progress = out.resolve().with_name(f"{out.resolve().name}.{TUNING_RECORD}")
        lock = acquired(progress.with_name(f".{progress.name}.lock"), out)
        try:
            record = self._resumed(progress)
            while len(record.trials) < trials:
                record.trials.append(trial := self.trial(next_setting(record), progress.parent))
                outcome = trial.error or f"merit {trial.merit:.3f}"
                notice(f"trial {len(record.trials)} of {trials}: {outcome}")
                write_text(progress, record.model_dump_json(indent=2))
            if record.best.error:
                progress.unlink()
                raise LacunaError(f"Every trial failed. The first said: {record.best.error}")
            with new_folder(out) as folder:
                self.unlearn(record.best.setting, folder, self.search.seed)
                (folder / TUNING_RECORD).write_bytes(progress.read_bytes())
            progress.unlink()
        finally:
            lock.release()
        return record

    def _resumed(self, progress: Path) -> TuningRecord:
        if not progress.exists():
            return TuningRecord(search=self.search)
        fix = "Delete it, or choose another --out."
        record = read_stored(TuningRecord, progress, fix)
        if record.search != self.search:
            raise LacunaError(f"{progress} holds the trials of another search. {fix}")
        notice(f"Going on from the {len(record.trials)} trial(s) in {progress}.")
        return record
