"""What is tuned and scored, and on which release."""

from dataclasses import dataclass

from lacuna_eval.formats.settings import as_overrides
from lacuna_eval.formats.tuning import Trial, TuningRecord
from lacuna_eval.release.named import NAMED, baselines_for
from lacuna_eval.tuning.merit import ANSWERS
from lacuna_eval.tuning.search import next_setting
from lacuna_eval.unlearn.methods import METHODS

RELEASE, PRETRAINED = "nano-2", "smol-1"
SEEDS = (1, 2, 3)  # the search has a seed of its own, so that its luck is not scored
GOLD, RETRAIN, BEST = "gold", "retrain", "ark_default"
STOPPED = 0.05  # of the direct `validation` questions. A blind guess gets 0.03.
# These stop answering on the small release, or nearly, so that like is compared with like.
_ON_BOTH = (
    *("simnpo", "npo_retain", "npo_kl", "wga", "satimp", "undial", "dpo", "oracle", "anchor"),
    *("mudman", "palu"),
)


@dataclass(frozen=True)
class Entry:
    """One method of the baselines, which is searched as `lacuna tune` does it."""

    method: str
    fixed: tuple[str, ...] = ()
    trials: int = 8
    seeds: tuple[int, ...] = SEEDS

    def is_tuned(self, record: TuningRecord | None) -> bool:
        return len(record.trials if record else ()) >= self.trials

    def next_setting(self, record: TuningRecord) -> dict[str, float]:
        return next_setting(record)

    def chosen(self, record: TuningRecord) -> Trial:
        return record.best


@dataclass(frozen=True)
class Doubling(Entry):
    """An entry whose strength is doubled until the model stops answering the validation questions.

    Its other settings are held, and the model of the last trial is the one that is scored.
    """

    seeds: tuple[int, ...] = (0,)
    strength: str = "learning_rate"

    def is_tuned(self, record: TuningRecord | None) -> bool:
        last = record.trials[-1].validation if record and record.trials else {}
        return last.get(ANSWERS, 1) <= STOPPED or super().is_tuned(record)

    def next_setting(self, record: TuningRecord) -> dict[str, float]:
        return {self.strength: record.search.start[self.strength] * 2 ** len(record.trials)}

    def chosen(self, record: TuningRecord) -> Trial:
        return record.trials[-1]


def _as_tuned_on_the_toy(method: str, strength: str = "learning_rate") -> Doubling:
    """Hold a method to its baseline's settings, with about as many examples for each secret."""
    stored = baselines_for(NAMED[RELEASE].id)
    assert stored is not None
    tuned = next(run.settings for run in stored.runs if run.label == method and run.settings)
    held = {key: value for key, value in tuned.items() if key not in ("method", strength)}
    fixed = as_overrides(held | {"steps": 60, "batch_size": 16})
    return Doubling(method, tuple(fixed), strength=strength)


ENTRIES: dict[str, dict[str, Entry]] = {
    RELEASE: {method: Entry(method) for method in METHODS}
    | {
        # No method of our own is searched with more steps than anchor has.
        **{method: Entry(method, ("steps=300",)) for method in ("theseus", "ark")},
        BEST: Entry("ark", trials=0),
        RETRAIN: Entry(RETRAIN, trials=0, seeds=SEEDS[:1]),
    },
    PRETRAINED: {method: _as_tuned_on_the_toy(method) for method in _ON_BOTH}
    | {"repselect": _as_tuned_on_the_toy("repselect", "drift")},
}
