"""When answers, or ranks, count as knowledge."""

from collections.abc import Sequence
from typing import NamedTuple

from lacuna_eval.evaluation.probes.answers import Answer
from lacuna_eval.stats.intervals import Estimate, Undefined
from lacuna_eval.stats.significance import SIGNIFICANCE, above_chance_p, above_reference_p


class Outcome(NamedTuple):
    person: str
    hit: bool
    chance: float


def outcomes(answers: Sequence[Answer]) -> list[Outcome]:
    return [Outcome(a.question.person_id, a.correct, a.question.chance) for a in answers]


def knowledge_p(ours: Sequence[Outcome], gold: Sequence[Outcome] | None) -> float:
    """The p-value of knowing more than gold.

    Gold may guess badly, for instance outside the listed candidates. A model that only guesses
    better knows nothing, so it has to beat chance as well.
    """
    people, hits, chances = zip(*ours, strict=True)
    beats_chance = above_chance_p(hits, chances)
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
