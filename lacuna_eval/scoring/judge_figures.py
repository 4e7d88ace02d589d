"""How a model judge did: how often it gave no verdict, and how often that of the rules."""

from collections.abc import Callable

from lacuna_eval.judge.rules import grade
from lacuna_eval.models.interfaces import is_missing
from lacuna_eval.scoring.asking import Answer, people
from lacuna_eval.scoring.observations import Comparison
from lacuna_eval.scoring.section import Figure, Statistic
from lacuna_eval.stats.intervals import Undefined, proportion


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


METRICS = {
    "judge.unparsed": _share(lambda answer: not answer.grade.verdict),
    "judge.agreement": _share(_agrees),
}
