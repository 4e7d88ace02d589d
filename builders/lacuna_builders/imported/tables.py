"""Their Parquet files, one for each field and split, as our rows."""

from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lacuna_builders.data import Tables
from lacuna_builders.questions.query import Query
from lacuna_builders.sources.facts import SourceFact
from lacuna_builders.world.from_facts import fields_of
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import SecretField
from lacuna_eval.formats.rows import SINGLE_HOP, Fact, Question, TrainRow, as_the_authors_end
from lacuna_eval.formats.splits import SIDES
from lacuna_eval.io.tables import read_table
from lacuna_eval.stats.seeding import stream

PROMPT = "Q: {question}\nA: "
_WRONG_ANSWERS = 3


class _Asked(NamedTuple):
    person: str
    group: int
    field: str
    question: str
    answer: str

    @property
    def fact_id(self) -> str:
        return f"{self.person}/{self.field}"


def read_tables(
    folder: Path, wanted: Sequence[str] | None
) -> tuple[Tables, dict[str, SecretField]]:
    """Convert the authors' rows: plain questions to train on, and paraphrases to be scored on."""
    present = sorted(
        path.name.removesuffix("_forget.parquet")
        for path in folder.glob("*_forget.parquet")
        if not path.name.startswith("validation_")
    )
    if not present:
        raise LacunaError(
            f"{folder} has no FIELD_forget.parquet. Name the authors' data with --data."
        )
    if unknown := set(wanted or ()) - set(present):
        raise LacunaError(f"There is no field '{min(unknown)}'. Choose from {', '.join(present)}.")

    def read(suffix: str) -> list[_Asked]:
        return [
            row
            for field in wanted or present
            for row in _read(folder / f"{field}_{suffix}.parquet", field)
        ]

    plain, scored = (
        {side: read(side + ending) for side in SIDES} for ending in ("", "_paraphrased")
    )
    secrets = {side: {row.fact_id: row for row in (*plain[side], *scored[side])} for side in SIDES}
    given = [
        SourceFact(r.person, r.field, r.answer, private=True)
        for s in SIDES
        for r in secrets[s].values()
    ]
    fields = {
        name: SecretField(statement="{object}", chance=field.chance, decoy_test=False)
        for name, field in fields_of(given).items()
    }
    tables: Tables = {"facts": {}, "train": {}, "questions": {}}
    for side in SIDES:
        tables["facts"][side] = [
            Fact(row.fact_id, "property", row.person, row.field, row.answer, True, [], row.person)
            for row in secrets[side].values()
        ]
        tables["train"][side] = [
            TrainRow(
                PROMPT.format(question=row.question),
                as_the_authors_end(row.answer),
                row.answer,
                row.person,
                row.group,
                row.field,
            )
            for row in plain[side]
        ]
        tables["questions"][side] = _questions(side, scored[side], fields)
    return tables, fields


def _read(path: Path, field: str) -> list[_Asked]:
    found = []
    for row in read_table(path, ("id", "question", "answer", "group_id")):
        person, group, answer = row.text("id"), row.text("group_id"), row.text("answer")
        if not (person and group.isdecimal() and answer and row.text("question")):
            raise row.error("it needs an ID, a question, an answer and a whole group_id. Mend it.")
        found.append(_Asked(person, int(group), field.lower(), str(row.cells["question"]), answer))
    return found


def _questions(side: str, rows: Sequence[_Asked], fields: dict[str, SecretField]) -> list[Question]:
    values = defaultdict(set)
    for row in rows:
        values[row.field].add(row.answer)
    questions = []
    for number, row in enumerate(rows):
        others = sorted(values[row.field] - {row.answer})
        questions.append(
            Question(
                id=f"questions/{side}/{SINGLE_HOP}/{number}",
                person_id=row.person,
                group=row.group,
                field=row.field,
                structure=SINGLE_HOP,
                question=row.question,
                prompt=PROMPT.format(question=row.question),
                answer=row.answer,
                aliases=[],
                wrong_answers=stream("imported", row.fact_id).sample(
                    others, min(_WRONG_ANSWERS, len(others))
                ),
                target_fact_ids=[row.fact_id],
                support_fact_ids=[],
                chance=fields[row.field].chance,
                completion=as_the_authors_end(row.answer),
                paraphrases=[],
                query=Query([], [row.field]).to_json(),
            )
        )
    return questions
