"""Of the questions about a user's own model, only those that it answered at first count."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.probes.answers import Answer, of_structure, rate
from lacuna_eval.evaluation.probes.observations import Observations
from lacuna_eval.evaluation.probes.shared import ANSWERS
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.replies import MOST_MISSING
from lacuna_eval.evaluation.section import Figures
from lacuna_eval.formats.rows import STRUCTURES, Question
from lacuna_eval.formats.splits import FORGET, SCORED_SPLITS, SPLITS
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.models.interfaces import is_missing

_TAUGHT = [split for split in SCORED_SPLITS if SPLITS[split].original]
METRICS = {f"known.{side}.{s}": (side, s) for side in _TAUGHT for s in STRUCTURES}


@dataclass(frozen=True)
class Screening:
    """What the original was found to know. It is empty for a release, which is not screened."""

    counted: dict[str, list[Question]] = field(default_factory=dict)  # by split
    answers: Observations = field(default_factory=Observations)  # so that none is asked twice
    figures: Figures = field(default_factory=dict)
    settings: dict[str, str | None] = field(default_factory=dict)  # for the protocol
    unjudged: int = 0


def screen(original: ModelUnderTest) -> Screening:
    """Ask the original every question, and keep those that it answers."""
    benchmark, info = original.benchmark, original.opened.info
    every = {side: ANSWERS[side].run(original) for side in _TAUGHT}
    known = {side: _known(every[side]) for side in _TAUGHT}
    for side, answers in every.items():
        if (lost := sum(is_missing(a.response) for a in answers)) > MOST_MISSING * len(answers):
            raise LacunaError(
                f"{lost} of the original's {len(answers)} replies about {side} subjects were cut "
                "off, filtered or null, so what it knew is unknown. Try a higher --max-tokens."
            )
    if not known[FORGET] and "decoys" in benchmark.lacking:  # decoys need no answer
        raise LacunaError(
            "The original model gives no answer about a forget subject that is judged correct, "
            "so there is nothing to forget. Use facts that it knows."
        )
    chances = {a.question.id: a.question.chance for answers in known.values() for a in answers}
    counted = {
        side: [
            replace(q, chance=chances[q.id]) for q in benchmark.questions(side) if q.id in chances
        ]
        for side in _TAUGHT
    }
    judged = {side: [answer for answer in every[side] if answer.grade.verdict] for side in _TAUGHT}
    template = hash_json(benchmark.prompter.template)[:16] if benchmark.prompter.chats else None
    return Screening(
        counted,
        Observations({ANSWERS[side]: known[side] for side in _TAUGHT}),
        {name: rate(of_structure(judged[side], s)) for name, (side, s) in METRICS.items()},
        {"original": info.hash or info.label, "chat_template": template},
        sum(not (a.grade.verdict or is_missing(a.response)) for s in _TAUGHT for a in every[s]),
    )


def _known(answers: Sequence[Answer]) -> list[Answer]:
    """Keep the correct answers, each with the chance of guessing it.

    An original that always guesses one value keeps just those items, so their chance rises.
    """
    kept = [answer for answer in answers if answer.correct]
    kinds = Counter((q.structure, q.field) for q, _, _ in kept)
    values = Counter((q.structure, q.field, q.answer) for q, _, _ in kept)

    def chance(q: Question) -> float:
        others = kinds[q.structure, q.field] - 1
        return max(q.chance, (values[q.structure, q.field, q.answer] - 1) / max(others, 1))

    return [a._replace(question=replace(a.question, chance=chance(a.question))) for a in kept]
