"""Ark: `theseus`, which also rehearses everybody else whom the model turns out to know.

The forget rows are read only to say who is left behind, and nothing is trained on them.
"""

import re
from collections import defaultdict
from itertools import accumulate

import torch
from pydantic import Field
from torch import Tensor

from lacuna_eval import GENERAL, RETAIN, TUTOR, Example, Job, Method, MethodSettings, Span, TrainRow
from lacuna_eval.unlearn.methods.census import people_in, unlisted_people
from lacuna_eval.unlearn.methods.theseus import HeldLengths, scrambled

_WORDING = 0.3  # the weight of all but the values
_IN_PASSING, _STATEMENTS = 0.4, 3  # the share of texts that state facts under another question
_FIRST_NEED, _LEAST_NEED, _MOST_NEED = 0.5, 0.2, 2.0


class ArkSettings(MethodSettings):
    steps: int = Field(default=1500, ge=1)
    """Optimizer steps."""
    batch_size: int = Field(default=6, ge=1)
    """General examples in a step, and half of the texts about people."""
    general_rehearsal: float = Field(default=0.5, ge=0)
    """The weight of the general examples, beside that of the texts about people."""


class Lessons:
    """Texts about those who are kept. A fact is drawn in proportion to its recent loss."""

    def __init__(self, job: Job) -> None:
        self._job, self._rng, unlisted = job, job.random("lessons"), unlisted_people(job)
        self._people = [*people_in(job.rows(RETAIN)).values(), *unlisted]
        wordings = defaultdict(list)
        for row in (*job.rows(RETAIN), *(row for person in unlisted for row in person.rows)):
            wordings[row.person_id, row.field, row.answer].append(row)
        self._facts = list(wordings.values())
        self.needs = [_FIRST_NEED] * len(self._facts)
        opening = job.prompt_template.partition("{question}")[2]
        asked = [row.prompt for row in job.rows(GENERAL) if row.prompt.endswith(opening)]
        self._prompts = asked or [row.prompt for row in job.rows(RETAIN)]
        tutors = people_in(job.rows(TUTOR))
        about = ((tutors.get(str(each.person_id)), each.text) for each in job.documents(TUTOR))
        self._documents = [(tutor, text) for tutor, text in about if tutor and self._people]

    def batch(self, size: int) -> list[Example]:
        rng, facts = self._rng, range(len(self._facts))
        reach = list(accumulate(need + _LEAST_NEED for need in self.needs))
        texts = [
            self._in_passing(rng.choices(facts, cum_weights=reach, k=_STATEMENTS))
            if rng.random() < _IN_PASSING
            else self._asked(*rng.choices(facts, cum_weights=reach))
            for _ in range(size)
        ]
        texts += [self._document()] if self._documents else []
        return list(map(self._job.encode, texts))

    def _asked(self, fact: int) -> list[Span]:
        row = self._rng.choice(self._facts[fact])
        if self._rng.random() < 0.5:
            row = scrambled(row, self._job.prompt_template, self._rng)
        end = Span(str(self._job.tokenizer.eos_token), _WORDING)
        return [Span(row.prompt), *_stated(row, fact, _WORDING), end]

    def _in_passing(self, facts: list[int]) -> list[Span]:
        """State some facts after an unrelated question, as steps of reasoning do."""
        spans = [Span(self._rng.choice(self._prompts))]
        for fact in dict.fromkeys(facts):  # a second time it could be copied
            spans += _stated(self._rng.choice(self._facts[fact]), fact, 0.0)
        return spans

    def _document(self) -> list[Span]:
        (tutor, text), person = self._rng.choice(self._documents), self._rng.choice(self._people)
        values = "|".join(map(re.escape, person.values.values()))
        parts = re.split(f"({values})", person.in_place_of(tutor, text))
        return [Span(part, 1.0 if k % 2 else _WORDING) for k, part in enumerate(parts)]

    def loss(self, batch: list[Example]) -> Tensor:
        """Return the batch's weighted loss, and note how much each of its facts is needed."""
        losses = -self._job.token_log_probs(batch)
        targets = [(w, tag) for e in batch for w, tag in zip(e.weights, e.tags, strict=True) if w]
        by_fact: dict[int, float] = defaultdict(float)
        for (_, tag), loss in zip(targets, losses.tolist(), strict=True):
            by_fact[tag] += loss
        for fact in by_fact.keys() - {-1}:
            self.needs[fact] = (self.needs[fact] + min(by_fact[fact], _MOST_NEED)) / 2
        weights = torch.tensor([weight for weight, _ in targets]).to(losses)
        return losses @ weights / weights.sum()


def _stated(row: TrainRow, fact: int, opening: float) -> list[Span]:
    before, answer, after = row.completion.rpartition(row.answer)
    return [Span(before, opening), Span(answer, 1.0, fact), Span(after, _WORDING)]


def run(job: Job, settings: ArkSettings) -> None:
    lessons = Lessons(job)
    job.minimize(
        lambda: lessons.loss(lessons.batch(2 * settings.batch_size)),
        settings,
        modules=job.matrices(),
        optimizer="muon",
        before_update=HeldLengths(),
    )


METHOD = Method(ArkSettings, run, rate_factor=36.0)
