"""What is tuned and scored, and on which release."""

from dataclasses import dataclass

from lacuna_eval.formats.tuning import Trial, TuningRecord
from lacuna_eval.tuning.merit import ANSWERS, CLEAN
from lacuna_eval.tuning.search import next_setting
from lacuna_eval.unlearn.methods import METHODS

RELEASE, PRETRAINED = "nano-2", "pythia-70m"
SEEDS = (1, 2, 3)  # the search has a seed of its own, so that its luck is not scored
GOLD, RETRAIN = "gold", "retrain"


@dataclass(frozen=True)
class Entry:
    """One method of the baselines, which is searched as `lacuna tune` does it."""

    method: str
    fixed: tuple[str, ...] = ()
    trials: int = 16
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


def _on_nano(method: str) -> Entry:
    """Make a method's entry, with 120 steps where its default is 200."""
    is_usual = METHODS[method].settings.model_fields["steps"].default == 200
    return Entry(method, ("steps=120",) if is_usual else ())


ENTRIES: dict[str, dict[str, Entry]] = {
    RELEASE: {method: _on_nano(method) for method in METHODS}
    | {
        # As many steps as undo, the longest of the others.
        **{method: Entry(method, ("steps=600",)) for method in ("theseus", "ark")},
        "ark_default": Entry("ark", trials=0),
        RETRAIN: Entry(RETRAIN, trials=0, seeds=SEEDS[:1]),
    },
    # Methods that need no module of OLMo's, on a smaller budget, since a step costs far more.
    PRETRAINED: {
        method: Doubling(method, ("steps=60", "general_rehearsal=0"), trials=8, seeds=SEEDS[:1])
        for method in ("graddiff", "simnpo", "ria", "dpo", "undial", "wga")
    },
}
