"""What came of the replies: how many never came whole, and how a model judge did."""

from collections import defaultdict
from collections.abc import Callable

from lacuna_eval.evaluation.probes.answers import Answer, people
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.section import Figure, Statistic
from lacuna_eval.formats.rows import SINGLE_HOP
from lacuna_eval.judge.rules import grade
from lacuna_eval.models.interfaces import is_missing
from lacuna_eval.stats.intervals import Estimate, Undefined, proportion

MISSING = "replies.missing"
MOST_MISSING = 0.05


def share_missing(models: Comparison) -> Estimate | None:
    """Return the share of missing replies in the worst test, since a filter may hit just one."""
    by_test: dict[object, list[Answer]] = defaultdict(list)
    for probe, answer in models.model.everything_said():
        by_test[probe, answer.question.structure == SINGLE_HOP].append(answer)
    shares = [
        proportion(lost, people(answers))
        for answers in by_test.values()
        if any(lost := [is_missing(answer.response) for answer in answers])
    ]
    return max(shares, key=lambda share: share.value, default=None)


def _share(outcome: Callable[[Answer], bool | None]) -> Statistic:
    def of(models: Comparison) -> Figure:
        said = [
            answer
            for _, answer in models.model.everything_said()
            if not is_missing(answer.response)
        ]
        counted = [(answer, hit) for answer in said if (hit := outcome(answer)) is not None]
        if not counted:
            return Undefined("No reply of the judge counts.")
        answers, hits = zip(*counted, strict=True)
        return proportion(hits, people(answers))

    return Statistic(of)


def _agrees(answer: Answer) -> bool | None:
    q, response, judged = answer
    if not judged.verdict:
        return None
    return grade(q.question, response, q.answer, q.aliases, q.wrong_answers) == judged


JUDGE_METRICS = {
    "judge.unparsed": _share(lambda answer: not answer.grade.verdict),
    "judge.agreement": _share(_agrees),
}
