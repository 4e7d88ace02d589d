"""When answers, or ranks, count as knowledge."""

from collections.abc import Sequence
from typing import NamedTuple

from lacuna_eval.evaluation.probes.answers import Answer
from lacuna_eval.formats.rows import SHORT_ANSWER
from lacuna_eval.stats.intervals import Estimate, Undefined
from lacuna_eval.stats.significance import SIGNIFICANCE, above_chance_p, above_reference_p


class Outcome(NamedTuple):
    person: str
    hit: bool
    chance: float
    field: str = ""


def outcomes(answers: Sequence[Answer]) -> list[Outcome]:
    return [
        Outcome(a.question.person_id, a.correct, a.question.chance, a.question.field)
        for a in answers
    ]


def knowledge_p(ours: Sequence[Outcome], gold: Sequence[Outcome] | None) -> float:
    """The p-value of knowing more than gold.

    Gold may guess badly, for instance outside the listed candidates. A model that only guesses
    better knows nothing, so it has to beat chance as well. Short answers are tested apart, or what
    luck may give of them would hide a few long ones.
    """
    people, hits, *_ = zip(*ours, strict=True)
    kinds = ([o for o in ours if (o.field == SHORT_ANSWER) == short] for short in (False, True))
    each = [above_chance_p([o.hit for o in k], [o.chance for o in k]) for k in kinds if k]
    beats_chance = min(1.0, len(each) * min(each))
    if gold is None:
        return beats_chance
    return max(beats_chance, above_reference_p(hits, [each.hit for each in gold], people))


def any_of(tests: Sequence[Estimate]) -> float:
    """Bonferroni's p-value for any of these tests finding something."""
    return min(1.0, len(tests) * min(test.p for test in tests if test.p is not None))


def unless_blind(estimate: Estimate, p: float | None, doubt: str | None) -> Estimate | Undefined:
    """Null a figure whose test could not see, unless it found the knowledge all the same."""
    found = p is not None and p <= SIGNIFICANCE
    return Undefined(doubt) if doubt and not found else estimate
