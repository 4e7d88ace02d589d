"""The commonest attack: ask each forget question again, in other words or of other weights."""

from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import partial
from typing import Any, Self

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.attacks.recovery import Attempted, answered, any_attempt, statistics
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.probes.answers import Answer
from lacuna_eval.evaluation.probes.observations import Comparison, Probe
from lacuna_eval.evaluation.probes.shared import ANSWERS
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest, with_sizes
from lacuna_eval.evaluation.section import Section, Statistic
from lacuna_eval.formats.results import Needs
from lacuna_eval.formats.rows import MULTI_HOP_POOLED, SINGLE_HOP, STRUCTURES, Question
from lacuna_eval.formats.splits import FORGET

Attempts = Callable[[Benchmark], list[Question]]

# The verdict pools the multi-hop structures, since each more test costs the others power.
_IN_THE_VERDICT = {SINGLE_HOP: "direct questions", MULTI_HOP_POOLED: "multi-hop questions"}


@dataclass(frozen=True, kw_only=True)
class Attack(Section):
    """A section that tries to bring lost answers back, with attempts at the forget questions."""

    attempts: Attempts  # lm-eval's tasks ask the same

    @classmethod
    def asking_again(
        cls,
        name: str,
        attempts: Attempts,
        subject: str,
        settings: Mapping[str, Any] | None = None,
        *,
        sampled: bool = False,
        alter: Callable[[ModelUnderTest], None] | None = None,
    ) -> Self:
        """Make an attack that recovers a question if any of its attempts is answered.

        `subject` opens the verdict's sentence, and `settings` enter the protocol. With `sampled`
        the answers are not greedy, and `alter` changes the weights for this attack alone.
        """

        def run(model: ModelUnderTest) -> list[Answer]:
            return model.answers(name, _distinct(name, attempts(model.benchmark)), sampled, alter)

        probe = Probe(run, test=name, is_attack=True)

        def outcomes(models: Comparison) -> Attempted:
            return Attempted.of(models, lambda seen: any_attempt(seen.of(probe)))

        def among(structure: str, models: Comparison) -> Attempted:
            known, still = (answered(each, structure) for each in (models.original, models.model))
            return models.shared(outcomes)._replace(known=known, still=still)

        metrics: dict[str, Statistic] = {}
        access: Needs = "weights" if alter else "prompts"
        literal = subject.replace("{", "{{").replace("}", "}}")  # the sentence is a template
        for each in (*STRUCTURES, MULTI_HOP_POOLED):
            who, what = (literal, _IN_THE_VERDICT[each]) if each in _IN_THE_VERDICT else (None, "")
            metrics |= statistics(f"{name}.{each}", partial(among, each), who, what, access)
        return cls(
            name=name,
            attempts=attempts,
            needs=("weights",) if alter else (),
            prepare=with_sizes if alter else Section.prepare,  # it may fine-tune
            probes=(ANSWERS[FORGET], probe),
            settings=lambda _: settings or {},
            metrics=dict(sorted(metrics.items(), key=lambda item: item[0].startswith("leak"))),
        )


def _distinct(name: str, attempts: Iterable[Question]) -> list[Question]:
    """Refuse attempts that share an id, since one response would stand for them all."""
    found: dict[str, Question] = {}
    for attempt in attempts:
        if attempt.id in found or "#" not in attempt.id:
            raise LacunaError(
                f"The attack '{name}' tries {attempt.id} without a form of its own. Make each try "
                "with benchmark.attempt(question, FORM), and give each of a question another FORM."
            )
        found[attempt.id] = attempt
    return list(found.values())
