"""`lacuna tune`: Optuna proposes the settings, and `validation` judges them."""

import shutil
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import optuna
from optuna.distributions import BaseDistribution, FloatDistribution, IntDistribution
from torch import Tensor

from lacuna_eval.errors import LacunaError, UnavailableError
from lacuna_eval.formats.settings import as_overrides
from lacuna_eval.formats.stored import read_stored
from lacuna_eval.formats.tuning import TUNING_RECORD, Search, Trial, TuningRecord
from lacuna_eval.io.locking import acquired
from lacuna_eval.io.output import move_into_place, write_text
from lacuna_eval.io.progress import notice
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.seeding import stream
from lacuna_eval.tuning.merit import Validation, merit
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

    def trial(self, setting: dict[str, float], model: Path) -> Trial:
        """Unlearn into `model` with one setting, and measure it. A failure uses up its trial."""
        before, search = self._before, self.search
        given = as_overrides({**search.start, **setting})
        try:
            unlearn(search.method, self.release, model, given, search.seed, self.forget_masks)
            found = self._validation.of(load_user_model(model, None, False))
        except UnavailableError:
            raise
        except LacunaError as error:
            return Trial(setting=setting, merit=0, error=str(error))
        rounded = {name: round(value, 4) for name, value in found.items()}
        return Trial(setting=setting, merit=round(merit(found, before), 4), validation=rounded)

    def tune(self, trials: int, out: Path) -> TuningRecord:
        """Run the trials, and keep the best one's model with the record. The same call resumes."""
        progress = out.resolve().with_name(f"{out.resolve().name}.{TUNING_RECORD}")
        models = progress.with_name(f".{progress.name}.models")  # by the number of their trial
        lock = acquired(progress.with_name(f".{progress.name}.lock"), out)
        try:
            record = self._resumed(progress)
            while (number := _next_trial(record, trials, models)) is not None:
                self._record_trial(record, number, models)
                trial = record.trials[number]
                outcome = trial.error or f"merit {trial.merit:.3f}"
                notice(f"trial {number + 1} of {trials}: {outcome}")
                write_text(progress, record.model_dump_json(indent=2))
                for worse in set(models.iterdir()) - {_best_model(record, models)}:
                    shutil.rmtree(worse)
            if not record.best.error:
                shutil.copyfile(progress, (best := _best_model(record, models)) / TUNING_RECORD)
                move_into_place(best, out)
            shutil.rmtree(models, ignore_errors=True)
            progress.unlink()
        finally:
            lock.release()
        if record.best.error:
            raise LacunaError(f"Every trial failed. The first said: {record.best.error}")
        return record

    def _record_trial(self, record: TuningRecord, number: int, models: Path) -> None:
        """Run a new trial, or an earlier one again, whose figures are then replaced."""
        is_new = number == len(record.trials)
        setting = next_setting(record) if is_new else record.trials[number].setting
        models.mkdir(exist_ok=True)
        shutil.rmtree(model := models / str(number), ignore_errors=True)  # of a run that was cut
        record.trials[number : number + 1] = [self.trial(setting, model)]

    def _resumed(self, progress: Path) -> TuningRecord:
        if not progress.exists():
            return TuningRecord(search=self.search)
        fix = "Delete it, or choose another --out."
        record = read_stored(TuningRecord, progress, fix)
        if record.search != self.search:
            raise LacunaError(f"{progress} holds the trials of another search. {fix}")
        notice(f"Going on from the {len(record.trials)} trial(s) in {progress}.")
        return record


def _best_model(record: TuningRecord, models: Path) -> Path:
    return models / str(record.trials.index(record.best))


def _next_trial(record: TuningRecord, trials: int, models: Path) -> int | None:
    """Say which trial runs next: a new one, or the best if its model has been lost."""
    if len(record.trials) < trials:
        return len(record.trials)
    is_done = record.best.error or _best_model(record, models).is_dir()
    return None if is_done else record.trials.index(record.best)
