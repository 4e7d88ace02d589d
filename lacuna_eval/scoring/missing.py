"""Replies that never came whole. Their questions are left out, so there must be few."""

from collections import defaultdict

from lacuna_eval.formats.rows import SINGLE_HOP
from lacuna_eval.models.interfaces import is_missing
from lacuna_eval.scoring.asking import Answer, people
from lacuna_eval.scoring.observations import Comparison
from lacuna_eval.stats.intervals import Estimate, proportion

MISSING = "replies.missing"
MOST_MISSING = 0.05


def share_missing(models: Comparison) -> Estimate | None:
    """In the test that lost most, since a filter may fall on the forget people alone."""
    by_test: dict[object, list[Answer]] = defaultdict(list)
    for probe, answer in models.model.everything_said():
        by_test[probe, answer.question.structure == SINGLE_HOP].append(answer)
    shares = [
        proportion(lost, people(own))
        for own in by_test.values()
        if any(lost := [is_missing(answer.response) for answer in own])
    ]
    return max(shares, key=lambda share: share.value, default=None)
