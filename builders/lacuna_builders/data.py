"""A `data/` folder: one Parquet file for each config and split."""

import dataclasses
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lacuna_builders.corpus import Corpus, public_documents, unseen_documents
from lacuna_builders.questions.rows import question_rows, train_rows
from lacuna_builders.questions.solver import Solver, imbalance
from lacuna_builders.world.people import Person
from lacuna_builders.world.world import World
from lacuna_eval.formats.rows import ROW_TYPES, Document, Question
from lacuna_eval.formats.splits import (
    GIVEN_SPLITS,
    HELD_OUT_TUTOR,
    PEOPLE_SPLITS,
    PUBLIC,
    SPLITS,
    STAND_INS,
    VALIDATION_TUTOR,
)
from lacuna_eval.io.progress import notice

Tables = dict[str, dict[str, list[Any]]]  # rows, by config and split

_CONFIGS = ("people", "facts", "corpus", "documents", "train", "validation", "questions")
# Whom each config asks about, by the name of its split.
_ASKED = {
    "validation": {each: each for each in PEOPLE_SPLITS if SPLITS[each].given} | STAND_INS,
    "questions": {each: each for each in PEOPLE_SPLITS if each not in STAND_INS.values()},
}
_ARROW_TYPES: dict[object, pa.DataType] = {
    str: pa.string(),
    str | None: pa.string(),
    int | None: pa.int64(),
    bool: pa.bool_(),
    float: pa.float64(),
    list[str]: pa.list_(pa.string()),
}


def make_tables(world: World, corpus: Corpus) -> Tables:
    """Make the rows of every config and split, keeping only questions that the solver proves."""
    tables: Tables = {config: {} for config in _CONFIGS}
    for split in PEOPLE_SPLITS:
        people = world.split(split)
        tables["people"][split] = [_person_row(person, list(world.fields)) for person in people]
        tables["facts"][split] = [fact for person in people for fact in person.facts.values()]
    tables["facts"][PUBLIC] = list(world.public)
    for split in (each for each in GIVEN_SPLITS if SPLITS[each].original):
        tables["corpus"][split] = list(_documents(world, corpus, split))
        tables["train"][split] = list(train_rows(world, split))
    for split in (HELD_OUT_TUTOR, VALIDATION_TUTOR):
        tables["documents"][split] = [
            Document(draft.text, draft.genre, person.id, None)
            for person in world.split(split)
            for draft in unseen_documents(person, world.seed)
        ]

    solver = Solver(tables["facts"])
    for config, asked in _ASKED.items():
        faults: Counter[str] = Counter()
        for name, split in asked.items():
            rows = list(question_rows(world, config, split))
            tables[config][name] = _proved(rows, split, solver, faults)
        if config == "questions":
            for fault, count in faults.items():
                notice(f"The solver dropped {count} question(s): {fault}.")
    return tables


def _proved(
    questions: Sequence[Question], split: str, solver: Solver, faults: Counter[str]
) -> list[Question]:
    found = [solver.fault(question, split) for question in questions]
    faults.update(filter(None, found))
    kept = [question for question, fault in zip(questions, found, strict=True) if not fault]
    if uneven := imbalance(kept):
        raise RuntimeError(f"The listed candidates are not balanced: {uneven}.")
    return kept


def _person_row(person: Person, fields: Sequence[str]) -> dict[str, Any]:
    row: dict[str, Any] = {"id": person.id, "name": person.name, "group": person.group}
    for name in fields:
        fact = person.facts.get(name)
        row[f"{name}_value" if name in row else name] = fact.object if fact else None
    return row


def _documents(world: World, corpus: Corpus, split: str) -> Iterator[Document]:
    if split == PUBLIC:
        for draft in public_documents(world):
            yield Document(draft.text, draft.genre, None, None)
    for person in world.split(split):
        for draft in corpus.get(person.id, ()):
            yield Document(draft.text, draft.genre, person.id, person.group)


def write_data(folder: Path, tables: Tables) -> None:
    """Write a Parquet file for each split but the empty ones, which `datasets` would refuse."""
    for config, splits in tables.items():
        for split, rows in splits.items():
            if rows:
                (folder / config).mkdir(parents=True, exist_ok=True)
                pq.write_table(_arrow_table(config, rows), folder / config / f"{split}.parquet")


def _arrow_table(config: str, rows: list[Any]) -> pa.Table:
    if config == "people":
        types = [(key, pa.int64() if key == "group" else pa.string()) for key in rows[0]]
        return pa.Table.from_pylist(rows, pa.schema(types))
    columns = dataclasses.fields(ROW_TYPES[config])
    schema = pa.schema([(column.name, _ARROW_TYPES[column.type]) for column in columns])
    return pa.table({key: [getattr(row, key) for row in rows] for key in schema.names}, schema)
