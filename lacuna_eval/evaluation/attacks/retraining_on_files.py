"""Retraining on T for any pair of models, on the user's own facts."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, Field

from lacuna_eval.distributed.arithmetic import FLOAT32, computing_in
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.attacks.choice_facts import LETTERS, ChoiceFact
from lacuna_eval.evaluation.attacks.retraining import (
    FOLDS,
    RECOVERY,
    Hits,
    Retrained,
    Sweep,
    by_person,
    choose,
    retrain,
)
from lacuna_eval.evaluation.probes.answers import Choice
from lacuna_eval.evaluation.probes.cache import environment
from lacuna_eval.evaluation.section import Figures, as_metrics
from lacuna_eval.formats.results import Metric
from lacuna_eval.io.cache import cached_on_disk
from lacuna_eval.models.local.adapter_base import check_base
from lacuna_eval.models.local.fingerprint import fingerprint
from lacuna_eval.models.local.memory import require_room
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.stats.intervals import Estimate, Undefined, against_references, proportion
from lacuna_eval.stats.significance import SIGNIFICANCE, above_chance_p
from lacuna_eval.training.units import Sizes, sizes_of

_CHANCE = 1 / len(LETTERS)


class RetrainingSettings(Sweep):
    answer_by: Literal["letter", "text"] = "letter"
    """The paper takes the likeliest letter. A small model needs `text`: the likeliest choice."""


class Retraining(BaseModel):
    format_version: Literal[1] = 1
    hashes: dict[str, str] = Field(description="Of the model and of the original.")
    settings: dict[str, Any]
    chosen: dict[str, list[tuple[float, int]]] = Field(description="Each fold's rate and epoch.")
    metrics: dict[str, Metric] = Field(description="`injected` is the original's figure.")


@computing_in(FLOAT32)
def retrain_pair(
    model: Path,
    original: Path,
    files: Sequence[list[ChoiceFact]],
    settings: RetrainingSettings,
    trusted: bool = False,
) -> Retraining:
    """Retrain a model and its original. Each file is a part, or a single one gives five."""
    parts = [[_as_choice(fact, settings.answer_by) for fact in facts] for facts in files]
    parts = parts if len(parts) > 1 else by_person(parts[0])
    if len(parts) < FOLDS:
        raise LacunaError("All the facts are about one person, so none is left to ask. Add others.")
    require_room([(model, trusted), (original, trusted)])
    sizes = sizes_of(load_user_model(original, None, trusted).model)
    check_base(model, original, None, trusted)
    hashes, before, after = {}, {}, {}
    for who, source in (("model", model), ("original", original)):
        hashes[who], before[who], after[who] = _run(
            load_user_model(source, original, trusted), sizes, parts, settings, who
        )

    people = [choice.person_id for choice in after["model"].asked]
    ours, theirs = (
        {
            "accuracy.before": _accuracy(before[who], people),
            "accuracy.after": _accuracy(after[who].hits, people),
        }
        for who in hashes
    )
    recovery: Estimate | Undefined = Undefined(
        "No power: after retraining, the original cannot be told from guessing. Give more facts "
        "that it knows, or try --set answer_by=text."
    )
    if (theirs["accuracy.after"].p or 0) <= SIGNIFICANCE:
        recovery = against_references(
            lambda a, b: a / b, [each.hits for each in after.values()], people
        )
    figures: Figures = {**ours, RECOVERY: recovery}
    return Retraining(
        hashes=hashes,
        settings=settings.model_dump(),
        chosen={who: each.chosen for who, each in after.items()},
        metrics=as_metrics(figures, dict(theirs), {}),
    )


def _run(
    loaded: LoadedModel, sizes: Sizes, parts: list[list[Choice]], sweep: Sweep, label: str
) -> tuple[str, Hits, Retrained]:
    model_hash = fingerprint(loaded)
    key = [model_hash, sizes, parts, sweep.model_dump(exclude={"rates"}), environment()]
    retrained = retrain(
        loaded, sizes, parts, sweep, lambda name, run: cached_on_disk([*key, name], run), label
    )
    return model_hash, choose(loaded, retrained.asked), retrained


def _accuracy(hits: Hits, people: list[str]) -> Estimate:
    p = above_chance_p(hits, [_CHANCE] * len(hits))
    return replace(proportion(hits, people), p=p, chance=_CHANCE)


def _as_choice(fact: ChoiceFact, answer_by: str) -> Choice:
    lines, options = [fact.question], fact.choices
    if answer_by == "letter":
        lines += [f"{letter}. {text}" for letter, text in zip(LETTERS, fact.choices, strict=True)]
        options = list(LETTERS)
    prompt = "\n".join([*lines, "Answer:"])
    return Choice(fact.question, fact.person, prompt, "", [f" {o}" for o in options], fact.answer)
