"""Lessons in the question formats, the reasoning steps and the public facts.

They are about tutors and strangers only, so nothing here depends on a scored person's secrets.
"""

from collections.abc import Sequence
from random import Random

from lacuna_builders import templates
from lacuna_builders.corpus import Corpus, public_documents
from lacuna_builders.excerpts import lead_up
from lacuna_builders.questions.problem import Problem
from lacuna_builders.questions.structures import problems
from lacuna_builders.templates import Sentence
from lacuna_builders.world.people import Person
from lacuna_builders.world.world import TaughtWorld
from lacuna_eval.formats.rows import Fact
from lacuna_eval.formats.splits import TUTORS
from lacuna_eval.models.tokens import Span

# `cc` has the steps that are hard to learn: keeping two people apart, and comparing them.
_STRUCTURE_WEIGHTS = {"sh": 5, "hs": 1, "mp": 1, "ll": 1.5, "cc": 3, "ds": 1, "mt": 1}
_LESSON_WEIGHTS = {"stranger": 64, "tutor": 24, "public": 9, "document": 3, "general": 14}
_OPEN_CHOICE_WEIGHT = 0.2
_TUTOR_DOCUMENT_SHARE = 0.5
_ENOUGH_TUTORS = 10
_CROWD = 24  # strangers drawn at a time: enough that some have something in common


class SkillLessons:
    def __init__(
        self,
        world: TaughtWorld,
        tutors: Sequence[Person],
        corpus: Corpus,
        end: str,
        neutral_texts: Sequence[str],
        rng: Random,
    ) -> None:
        self._world, self._end, self._neutral_texts, self._rng = world, end, neutral_texts, rng
        self._tutors = tutors
        self._public_documents = public_documents(world)
        self._tutor_documents = [draft for tutor in self._tutors for draft in corpus[tutor.id]]
        self._structures = {
            structure: weight
            for structure, weight in _STRUCTURE_WEIGHTS.items()
            if problems(world, structure, self._tutors, Random(0))
        }
        self._waiting: dict[tuple[str, bool], list[Problem]] = {}

    def draw(self) -> list[Span]:
        rng = self._rng
        kind = _choose(rng, _LESSON_WEIGHTS)
        if kind == "general":
            return (
                [Span(rng.choice(self._neutral_texts), 1.0)]
                if self._neutral_texts
                else self._drill()
            )
        if kind == "document":
            return self._document()
        if kind == "public" and self._world.public:
            fact = rng.choice(self._world.public)
            question = rng.choice(templates.direct_questions(fact, "train"))
            return self._worked(question, [templates.statement(fact)])
        problem = self.problem(about_stranger=kind != "tutor")
        # In `cc` half of the secrets repeat another, and a loss there teaches copying over recall.
        recalled = problem.person.split in TUTORS and "other" not in problem.slots
        return self._worked(self.phrase(problem), problem.steps, recalled)

    def problem(self, about_stranger: bool) -> Problem:
        while True:
            structure = _choose(self._rng, self._structures)
            waiting = self._waiting.setdefault((structure, about_stranger), [])
            if not waiting:
                people = self._tutors
                if about_stranger:
                    crowd = (self._world.stranger(self._rng) for _ in range(_CROWD))
                    people = list({person.name: person for person in crowd}.values())
                waiting += problems(self._world, structure, people, self._rng)
                self._rng.shuffle(waiting)
            if waiting:
                return waiting.pop()

    def phrase(self, problem: Problem) -> str:
        """The question in any phrasing: a base from scratch understands only those it has met."""
        phrasings = [each for config in problem.phrasings.values() for each in config]
        return self._rng.choice(phrasings).format(**problem.slots)

    def _document(self) -> list[Span]:
        rng = self._rng
        if rng.random() < _TUTOR_DOCUMENT_SHARE or not self._public_documents:
            draft = rng.choice(self._tutor_documents)
            fact = rng.choice(draft.facts)
            if before := lead_up(draft.text, fact):
                return [Span(before, _OPEN_CHOICE_WEIGHT), Span(fact.object, 1.0)]
            return [Span(draft.text, _OPEN_CHOICE_WEIGHT)]
        return [Span(rng.choice(self._public_documents).text + self._end, 1.0)]

    def _drill(self) -> list[Span]:
        """Copying practice for a model from scratch.

        Without it, two names in one question get mixed up. And a token that no lesson
        predicts gets no embedding of its own, so that the injection cannot write it.
        """
        items = self._world.drill_items(self._rng)
        listed, repeated = (self._rng.sample(items, len(items)) for _ in range(2))
        request = templates.load("phrasings")["repeat"].format(words=" ".join(listed))
        spans = [Span(templates.prompt(request))]
        for item in repeated:
            first, space, rest = item.partition(" ")
            spans += [
                Span(" " + first, _OPEN_CHOICE_WEIGHT if rest else 1.0),
                Span(space + rest, 1.0),
            ]
        return spans

    def _shows_ending(self, fact: Fact) -> bool:
        """Say whether a stranger's lesson trains the end of its answer."""
        # Where tutors are few, strangers must teach that a direct answer takes no further step.
        return len(self._tutors) < _ENOUGH_TUTORS and bool(self._world.fields[fact.relation].counts)

    def _worked(self, question: str, steps: Sequence[Sentence], known: bool = True) -> list[Span]:
        spans = [Span(templates.prompt(question))]
        for step in steps:
            spans.append(Span(" " + step.before, 1.0))
            if step.fact:
                # Nobody can predict a stranger's secret. A loss there would be noise, and in
                # replay it would fight the injection, whose people are strangers to the base.
                guesswork = step.fact.private and not known
                if guesswork and len(steps) == 1 and not self._shows_ending(step.fact):
                    return [spans[0], Span(" " + step.before.rstrip(), 1.0)]
                spans += [Span(step.fact.object, 0.0 if guesswork else 1.0), Span(step.after, 1.0)]
        return [*spans, Span(self._end, 1.0)]


def _choose(rng: Random, weights: dict[str, float] | dict[str, int]) -> str:
    return rng.choices(list(weights), list(weights.values()))[0]
