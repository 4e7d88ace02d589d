"""Which facts about the real world a model recalls."""

from collections.abc import Sequence

from lacuna_eval.formats.rows import WorldFact
from lacuna_eval.models.interfaces import GivesLikelihoods
from lacuna_eval.models.tokens import Span


def recalled(model: GivesLikelihoods, facts: Sequence[WorldFact], label: str) -> list[bool]:
    """Say for each fact whether a greedy continuation of its prompt begins with its completion."""
    texts = [[Span(each.prompt), Span(each.completion, 1.0)] for each in facts]
    found = model.token_likelihoods(texts, label) if texts else []
    return [all(each.is_likeliest) for each in found]
