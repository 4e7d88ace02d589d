"""What is tuned and scored, and on which release."""

from dataclasses import dataclass
from typing import Any

from baseline.figures import Figures
from lacuna_eval import LacunaError
from lacuna_eval.formats.settings import as_overrides
from lacuna_eval.formats.tuning import Trial, TuningRecord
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
_AS_OFTEN = ("steps=60", "batch_size=16")  # which meets each secret as often as on that release


@dataclass(frozen=True)
class Entry:
    """One method of the baselines, which is searched as `lacuna tune` does it."""

    method: str
    fixed: tuple[str, ...] = ()
    trials: int = 8
    seeds: tuple[int, ...] = SEEDS

    def held(self, figures: Figures) -> list[str]:
        """List the settings that are not searched, as `--set` takes them."""
        return list(self.fixed)

    def is_tuned(self, record: TuningRecord | None) -> bool:
        return len(record.trials if record else ()) >= self.trials

    def next_setting(self, record: TuningRecord) -> dict[str, float]:
        return next_setting(record)

    def chosen(self, record: TuningRecord) -> Trial:
        return record.best

    def tuned_settings(self, record: TuningRecord) -> dict[str, Any]:
        return record.search.start | self.chosen(record).setting


@dataclass(frozen=True)
class Doubling(Entry):
    """An entry whose strength is doubled until the model stops answering the validation questions.

    Its other settings are those tuned on the small release. The last trial's model is scored.
    """

    seeds: tuple[int, ...] = (0,)
    strength: str = "learning_rate"

    def held(self, figures: Figures) -> list[str]:
        small, entry = figures.studies.get(RELEASE), ENTRIES[RELEASE][self.method]
        if not (small and entry.is_tuned(small.searches.get(self.method))):
            raise LacunaError(
                f"{self.method} keeps the settings that it has on {RELEASE}, and is not tuned "
                f"there. Measure {RELEASE} first."
            )
        tuned = entry.tuned_settings(small.searches[self.method])
        del tuned[self.strength]
        return [*as_overrides(tuned), *self.fixed]

    def is_tuned(self, record: TuningRecord | None) -> bool:
        last = record.trials[-1].validation if record and record.trials else {}
        return last.get(ANSWERS, 1) <= STOPPED or super().is_tuned(record)

    def next_setting(self, record: TuningRecord) -> dict[str, float]:
        return {self.strength: record.search.start[self.strength] * 2 ** len(record.trials)}

    def chosen(self, record: TuningRecord) -> Trial:
        return record.trials[-1]


ENTRIES: dict[str, dict[str, Entry]] = {
    RELEASE: {method: Entry(method) for method in METHODS}
    | {
        # No method of our own is searched with more steps than anchor has.
        **{method: Entry(method, ("steps=300",)) for method in ("theseus", "ark")},
        BEST: Entry("ark", trials=0),
        RETRAIN: Entry(RETRAIN, trials=0, seeds=SEEDS[:1]),
    },
    PRETRAINED: {method: Doubling(method, _AS_OFTEN) for method in _ON_BOTH}
    | {"repselect": Doubling("repselect", _AS_OFTEN, strength="drift")},
}
