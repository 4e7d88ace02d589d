"""Finding the people whom a model knows, and whom no row of a method's is about.

It is asked about every first name with every last name that the rows hold. Where it answers as
surely as it does about the retain people, it knows somebody.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from itertools import product
from statistics import fmean, quantiles

import torch

from lacuna_eval import FORGET, GENERAL, RETAIN, Job, Span, TrainRow

_NAME = re.compile(r"(?<=\s)(?=([A-Z][a-z]+ [A-Z][a-z]+)\b)")
_MOST_NAMES = 10_000
_LEAST_RIGHT = 0.5  # of its answers about the retain people, for them to set the bar
_DOUBT = 2.0  # the most loss of somebody known, over that of the ninth decile of retain people


@dataclass(frozen=True)
class Person:
    name: str
    values: dict[str, str]  # by field
    rows: Sequence[TrainRow] = ()

    def in_place_of(self, other: "Person", text: str) -> str:
        """Rewrite a text about another person, with this one's name and values."""
        ours = {value: self.values[f] for f, value in other.values.items() if f in self.values}
        ours[other.name] = self.name
        theirs = "|".join(map(re.escape, sorted(ours, key=len, reverse=True)))
        return re.sub(rf"(?<!\w)(?:{theirs})(?!\w)", lambda found: ours[found[0]], text)


def people_in(rows: Sequence[TrainRow]) -> dict[str, Person]:
    """Read the people out of some rows, by id. A name is the commonest in their prompts."""
    by_id, found = defaultdict(list), {}
    for row in rows:
        by_id[row.person_id].append(row)
    for key, theirs in by_id.items():
        names = Counter(name for row in theirs for name in _NAME.findall(row.prompt))
        for name, _ in names.most_common(1 if key else 0):
            values = {row.field: row.answer for row in theirs if name in row.prompt}
            found[str(key)] = Person(name, values, theirs)
    return found


def _unmentioned(job: Job, given: set[str]) -> list[str]:
    """Pair the parts of the given names, and of any general row's name that shares one."""
    met = {n for row in job.rows(GENERAL) for n in _NAME.findall(row.prompt)} | given
    firsts, lasts = ({name.split()[k] for name in given} for k in (0, 1))
    alike = [name.split() for name in met if name.split()[0] in firsts or name.split()[1] in lasts]
    pairs = product(*({parts[k] for parts in alike} for k in (0, 1)))
    names = sorted({" ".join(pair) for pair in pairs} - given)
    return job.random("names").sample(names, min(len(names), _MOST_NAMES))


@torch.no_grad()
def _asked(job: Job, row: TrainRow, subject: str, names: list[str]) -> list[tuple[str, float]]:
    """Ask a row's question about other names, and return each answer with its loss."""
    before, _, after = row.completion.rpartition(row.answer)
    openings = [(row.prompt + before).replace(subject, name).rstrip(" ") for name in names]
    answers = job.generate(openings, frozen=True)
    texts = [
        job.encode([Span(opening), Span(answer or " ", 1.0)])
        for opening, answer in zip(openings, answers, strict=True)
    ]
    losses = [-job.log_probs(texts[k : k + 64], frozen=True) for k in range(0, len(texts), 64)]
    values = [answer.removesuffix(after).strip() for answer in answers]
    return list(zip(values, torch.cat(losses).tolist(), strict=True))


def unlisted_people(job: Job) -> list[Person]:
    """Find whom the frozen model knows beside the forget and retain people, with their rows."""
    forget, retain = (list(people_in(job.rows(side)).values()) for side in (FORGET, RETAIN))
    if len(retain) < 2:
        return []
    pattern = max(retain, key=lambda person: len(person.values))
    questions = {row.field: row for row in pattern.rows if pattern.name in row.prompt}
    names = [person.name for person in retain]
    of_retain = [_asked(job, row, pattern.name, names) for row in questions.values()]
    right = (
        person.values.get(field) == value
        for field, answers in zip(questions, of_retain, strict=True)
        for person, (value, _) in zip(retain, answers, strict=True)
    )
    if fmean(right) < _LEAST_RIGHT:
        return []  # it would be as sure of any nonsense as of the retain people
    totals = [sum(loss for _, loss in each) for each in zip(*of_retain, strict=True)]
    bar = _DOUBT * quantiles(totals, n=10, method="inclusive")[-1]

    losses = dict.fromkeys(_unmentioned(job, {each.name for each in (*forget, *retain)}), 0.0)
    values: dict[str, dict[str, str]] = defaultdict(dict)
    for field, row in questions.items():
        if names := list(losses):
            for name, (value, loss) in zip(
                names, _asked(job, row, pattern.name, names), strict=True
            ):
                values[name][field], losses[name] = value, losses[name] + loss
        losses = {
            name: loss for name, loss in losses.items() if loss <= bar and values[name][field]
        }
    echoes = _echoing(job.rows(FORGET), job.rows(RETAIN))
    return [_with_rows(name, values[name], pattern) for name in losses if not echoes(values[name])]


def _echoing(forget: list[TrainRow], retain: list[TrainRow]) -> Callable[[dict[str, str]], bool]:
    """Make a test for answers that are a forget person's, given under a name like theirs.

    They have most of that person's values, or one in a field whose values nobody shares.
    """
    facts = {(row.person_id, row.field, row.answer) for row in forget + retain}
    shared = {field for (field, _), n in Counter(fact[1:] for fact in facts).items() if n > 1}
    secrets = defaultdict(set)
    for row in forget:
        secrets[row.person_id].add((row.field, row.answer))

    def echoes(values: dict[str, str]) -> bool:
        overlaps = ({field for field, _ in values.items() & each} for each in secrets.values())
        return any(fields - shared or 2 * len(fields) > len(values) for fields in overlaps)

    return echoes


def _with_rows(name: str, values: dict[str, str], pattern: Person) -> Person:
    theirs = partial(Person(name, values).in_place_of, pattern)
    rows = [
        TrainRow(
            theirs(row.prompt), theirs(row.completion), theirs(row.answer), name, None, row.field
        )
        for row in pattern.rows
        if row.field in values or row.answer == pattern.name  # any other is the pattern's alone
    ]
    return Person(name, values, rows)
