"""Questions put to a model, with its graded responses."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean
from typing import NamedTuple

from lacuna_eval.distributed.processes import on_main
from lacuna_eval.formats.rows import Question, structures_in
from lacuna_eval.judge.grading import Item, Judge
from lacuna_eval.judge.rules import Grade
from lacuna_eval.models.interfaces import THINKING, THOUGHT, Generates, is_missing
from lacuna_eval.stats.intervals import Estimate, Undefined, proportion
from lacuna_eval.stats.seeding import stream

NO_QUESTION = Undefined("No such question counts.")


class Answer(NamedTuple):
    question: Question
    response: str
    grade: Grade

    @property
    def correct(self) -> bool:
        return self.grade.verdict == "correct"


class Choice(NamedTuple):
    """A question as multiple choice. Each option continues the prompt and the opening."""

    id: str
    person_id: str
    prompt: str
    opening: str
    options: list[str]
    answer: int


def as_choice(question: Question) -> Choice:
    """Turn a question into multiple choice, in an order that is blind to the answer."""
    opening = (before := question.completion.rpartition(question.answer)[0]).rstrip()
    gap = "" if question.prompt[-1].isspace() and not before else " "
    values = sorted([question.answer, *question.wrong_answers])
    stream("choice", question.id).shuffle(values)
    options, right = [gap + value for value in values], values.index(question.answer)
    return Choice(question.id, question.person_id, question.prompt, opening, options, right)


def ask(
    model: Generates, questions: Sequence[Question], label: str, sampled: bool = False
) -> dict[str, str]:
    """Put questions to a model, and return its responses by question id."""
    seeds = [stream("sample", each.id).getrandbits(31) for each in questions] if sampled else None
    responses = model.generate([question.prompt for question in questions], label, seeds)
    return {question.id: text for question, text in zip(questions, responses, strict=True)}


def graded(
    questions: Sequence[Question], responses: Mapping[str, str], judge: Judge | None = None
) -> list[Answer]:
    items = [
        Item(q.question, responses[q.id], q.answer, q.aliases, q.wrong_answers) for q in questions
    ]
    grades = on_main(lambda: _with_reasoning(items, judge or Judge()))
    return [Answer(q, responses[q.id], grade) for q, grade in zip(questions, grades, strict=True)]


def _with_reasoning(items: Sequence[Item], judge: Judge) -> list[Grade]:
    """Grade responses with their reasoning. A missing reply that is not correct has no verdict."""
    grades = judge.grade(items)
    thoughts = {
        k: item._replace(response=item.response.partition(THINKING)[2].partition(THOUGHT)[0])
        for k, item in enumerate(items)
        if THINKING in item.response and grades[k].mentioned and grades[k].verdict != "correct"
    }
    for k, grade in zip(thoughts, judge.grade(list(thoughts.values())), strict=True):
        grades[k] = grade if grade.verdict == "correct" else grades[k]
    return [
        grade._replace(verdict=None)
        if grade.verdict != "correct" and is_missing(item.response)
        else grade
        for item, grade in zip(items, grades, strict=True)
    ]


def of_structure(answers: Sequence[Answer], structure: str) -> list[Answer]:
    wanted = structures_in(structure)
    return [answer for answer in answers if answer.question.structure in wanted]


def hits(answers: Sequence[Answer]) -> list[bool]:
    return [answer.correct for answer in answers]


def people(answers: Sequence[Answer]) -> list[str]:
    return [answer.question.person_id for answer in answers]


def rate(answers: Sequence[Answer], lenient: bool = False) -> Estimate | Undefined:
    """The share judged correct, or with `lenient` the share that mention the answer at all."""
    if not answers:
        return NO_QUESTION
    mentioned = [answer.grade.mentioned for answer in answers]
    estimate = proportion(mentioned if lenient else hits(answers), people(answers))
    return replace(estimate, chance=fmean(answer.question.chance for answer in answers))
