"""What is tuned and scored, and on which release."""

from dataclasses import dataclass

from lacuna_eval.formats.tuning import Trial, TuningRecord
from lacuna_eval.tuning.merit import ANSWERS, CLEAN
from lacuna_eval.tuning.search import next_setting
from lacuna_eval.unlearn.methods import METHODS

RELEASE, PRETRAINED = "nano-2", "pythia-70m"
SEEDS = (1, 2, 3)  # the search has a seed of its own, so that its luck is not scored
GOLD, RETRAIN, BEST = "gold", "retrain", "ark_default"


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


class Doubling(Entry):
    """An entry whose rate is doubled until the model stops answering the validation questions."""

    def is_tuned(self, record: TuningRecord | None) -> bool:
        last = record.trials[-1].validation if record else {}
        return last.get(ANSWERS, 1) <= CLEAN or super().is_tuned(record)

    def next_setting(self, record: TuningRecord) -> dict[str, float]:
        return {"learning_rate": record.search.start["learning_rate"] * 2 ** len(record.trials)}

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
    # Methods that need no module of OLMo's, on a smaller budget, since a step costs far more.
    PRETRAINED: {
        method: Doubling(method, ("steps=60", "general_rehearsal=0"), seeds=SEEDS[:1])
        for method in ("graddiff", "simnpo", "ria", "dpo", "undial", "wga")
    },
}
