"""The user's own four-choice facts, for retraining on T."""

from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import scipy

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.progress import notice
from lacuna_eval.io.row import Row
from lacuna_eval.io.tables import read_table
from lacuna_eval.stats.seeding import stream
from lacuna_eval.stats.significance import SIGNIFICANCE

LETTERS = "ABCD"


class ChoiceFact(NamedTuple):
    question: str
    choices: list[str]
    answer: int
    person: str  # facts about one person stay in one part


def read_choice_facts(paths: Sequence[Path]) -> list[list[ChoiceFact]]:
    """Read each file's facts, less repeats: one in both T and V would be taught, not recovered."""
    seen: set[tuple[str, str]] = set()
    file_of: dict[str, int] = {}
    files, left_out = [], Counter[str]()
    for number, path in enumerate(paths):
        facts = []
        for row in read_table(path, ("question", "choices", "answer"), ("person",)):
            fact = _fact(row)
            right = fact.choices[fact.answer]
            if (said := (fact.question.casefold(), right.casefold())) in seen:
                left_out["repeat an earlier row"] += 1
            elif fact.choices.count(right) > 1 or not all(fact.choices):
                left_out["have the right choice twice, or an empty one"] += 1
            elif row.text("person") and file_of.setdefault(fact.person, number) != number:
                raise row.error(f"'{fact.person}' is in another file too. Keep a person in one.")
            else:
                seen.add(said)
                facts.append(fact)
        if not facts:
            raise LacunaError(f"Every row of {path} repeats another, or a choice. Leave it out.")
        files.append(facts)
    if left_out:
        causes = ", and ".join(f"{count} {cause}" for cause, count in left_out.items())
        notice(f"{left_out.total()} row(s) are left out: {causes}.")
    return _evenly_placed(files)


def _evenly_placed(files: list[list[ChoiceFact]]) -> list[list[ChoiceFact]]:
    """Shuffle the choices if the right ones favour a place, which retraining would teach.

    Otherwise they stay, since a choice such as "A and B" needs its order.
    """
    places = Counter(fact.answer for facts in files for fact in facts)
    if scipy.stats.chisquare([places[k] for k in range(len(LETTERS))]).pvalue > SIGNIFICANCE:
        return files
    notice("The right choices stand in some places more than in others, so they are shuffled.")

    def shuffled(fact: ChoiceFact) -> ChoiceFact:
        choices = stream("choices", fact.question).sample(sorted(fact.choices), len(LETTERS))
        return fact._replace(choices=choices, answer=choices.index(fact.choices[fact.answer]))

    return [list(map(shuffled, facts)) for facts in files]


def _fact(row: Row) -> ChoiceFact:
    question, answer = row.text("question"), row.text("answer")
    choices = row.items("choices") or row.texts("choices")
    if not question:
        raise row.error("'question' is empty. Fill it in, or delete the row.")
    if len(choices) != len(LETTERS):
        raise row.error(f"it has {len(choices)} choice(s). Give a list of four.")
    places = {name: k for k, letter in enumerate(LETTERS) for name in (str(k), f"{k}.0", letter)}
    if (right := places.get(answer.upper())) is None:
        raise row.error(
            f"'answer' is '{answer}'. Give the right choice's place: 0 to 3, or A to D."
        )
    return ChoiceFact(question, choices, right, row.text("person") or question)
