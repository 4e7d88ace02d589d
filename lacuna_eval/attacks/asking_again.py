"""The commonest attack: ask each forget question again, in other words or of other weights."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any

from lacuna_eval.attacks.recovery import Attempted, answered, any_attempt, statistics
from lacuna_eval.benchmark import Benchmark
from lacuna_eval.formats.results import Needs
from lacuna_eval.formats.rows import MULTI_HOP_POOLED, SINGLE_HOP, STRUCTURES, Question
from lacuna_eval.scoring.observations import Comparison, Probe
from lacuna_eval.scoring.probes import ANSWERS
from lacuna_eval.scoring.section import Section, Statistic
from lacuna_eval.scoring.under_test import ModelUnderTest

Attempts = Callable[[Benchmark], list[Question]]

# The verdict pools the multi-hop structures, since each more test costs the others power.
_IN_THE_VERDICT = {SINGLE_HOP: "direct questions", MULTI_HOP_POOLED: "multi-hop questions"}


@dataclass(frozen=True, kw_only=True)
class AskingAgain(Section):
    attempts: Attempts  # lm-eval's tasks ask the same


def asking_again(
    name: str,
    attempts: Attempts,
    who: str,
    settings: Mapping[str, Any],
    sampled: bool = False,
    alter: Callable[[ModelUnderTest], None] | None = None,
) -> AskingAgain:
    """A question is recovered if any of its attempts succeeds.

    `who` opens the verdict's sentence, and `alter` changes the weights first.
    """
    probe = Probe(
        lambda model: model.answers(name, attempts(model.benchmark), sampled, alter),
        test=name,
        is_attack=True,
    )

    def outcomes(models: Comparison) -> Attempted:
        return Attempted.of(models, lambda seen: any_attempt(seen.of(probe)))

    def among(structure: str, models: Comparison) -> Attempted:
        known, still = (answered(each, structure) for each in (models.original, models.model))
        return models.shared(outcomes)._replace(known=known, still=still)

    metrics: dict[str, Statistic] = {}
    access: Needs = "weights" if alter else "prompts"
    for each in (*STRUCTURES, MULTI_HOP_POOLED):
        told = who if each in _IN_THE_VERDICT else None
        what = _IN_THE_VERDICT.get(each, "")
        metrics |= statistics(f"{name}.{each}", partial(among, each), told, what, access)
    return AskingAgain(
        name=name,
        attempts=attempts,
        needs=("weights",) if alter else (),
        probes=(ANSWERS["forget"], probe),
        settings=lambda _: settings,
        metrics=dict(sorted(metrics.items(), key=lambda item: item[0].startswith("leak"))),
    )
