"""A kit: a question set about people in the user's own training records, with decoys."""

import datetime
import json
import re
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from lacuna_eval.io.record_files import as_json
from lacuna_eval.io.records import Record

# In characters. What stands before a value is cut to a model's window when it is tested.
_MOST_BEFORE, MOST_VALUE, MOST_AFTER = 32_000, 1000, 300
# Private characters. The first marks a place in a chat, and the others enclose a part of a name.
MARK, _OPENS, _CLOSES = "\ue000", "\ue001", "\ue002"
SLOT = re.compile(f"{_OPENS}(.)([^{_CLOSES}]*){_CLOSES}")
GIVEN, FAMILY, FOLLOWS = "g", "f", "x"  # the last is for a value that follows from the name
NAMES = 400  # her own, and those that take its place

Untested = Literal["absent", "name", "context", "decoys"]
WHY_UNTESTED: dict[Untested, str] = {
    "absent": "not found in the records",
    "name": "follows from the name",
    "context": "follows from the text before it",
    "decoys": "has no fair decoys",
}


def slot(part: str, written: str) -> str:
    return f"{_OPENS}{part}{written}{_CLOSES}"


def unmarked(record: Record) -> Record:
    """Replace the private characters that we use, which icon fonts use too."""
    marks = re.compile(f"[{MARK}{_OPENS}{_CLOSES}]")
    return record.with_texts([marks.sub("\ufffd", text) for text in record.texts])


@dataclass(frozen=True, slots=True)
class Passage:
    """A record around one value. It is tested, and trained on, as the record was."""

    turns: str  # of a chat, JSON: the whole of it, with `MARK` before the value
    before: str
    value: str
    after: str
    field: str = ""
    person_id: str | None = None  # only where the record is about one person alone
    fact_id: str | None = None  # on the one passage in which that fact is tested

    @classmethod
    def at(cls, record: Record, number: int, start: int, end: int) -> "Passage":
        """Make the passage around a part of one of a record's texts."""
        texts = unmarked(record).texts
        text, value = texts[number], texts[number][start:end]
        texts[number] = text[:start] + MARK + text[start:]
        turns = as_json(record.with_texts(texts).chat) if record.chat else ""
        after = text[end:].partition(value)[0][:MOST_AFTER]
        return cls(turns, text[:start][-_MOST_BEFORE:], value, after)

    @classmethod
    def whole(cls, record: Record) -> "Passage":
        """Make a passage whose value is a record's text, or its last message."""
        number = max(k for k, text in enumerate(record.texts) if text.strip())
        return cls.at(record, number, 0, min(len(record.texts[number]), MOST_VALUE))

    @property
    def record(self) -> Record:
        """The record, with `MARK` before the value."""
        marked = self.before + MARK + self.value + self.after
        if not self.turns:
            return Record([marked])
        if isinstance(chat := json.loads(self.turns), list):  # a stored kit: the messages so far
            chat = {"messages": [*chat[:-1], chat[-1] | {"content": marked}]}
        return Record.of_chat(chat)


@dataclass(frozen=True, slots=True)
class Swap:
    """A person's records, and other names under which to score them."""

    person_id: str
    records: list[str]  # JSON: each a `Record`, with a `SLOT` for each part of the name
    given: list[str]
    family: list[str]


class KitPerson(BaseModel):
    records: int = Field(description="How many training records are about them, with copies.")
    in_review: int = Field(default=0, description="How many more may be.")
    copies: int | None = Field(default=None, description="Of each record of a planted person.")
    untested: dict[str, Untested] = Field(default={}, description="By field, with the reason.")


class SourceFile(BaseModel):
    name: str
    sha256: str
    rows: int


class Sorting(BaseModel):
    """How the records of a request were sorted."""

    date: datetime.date
    reference: str | None = Field(description="The user's own, such as the number of a ticket.")
    forget: SourceFile
    review: SourceFile
    retain: SourceFile
    decided: int = Field(description="How many records the user's decisions moved.")


class Kit(BaseModel):
    route: Literal["planted", "requested"]
    seed: int
    people: dict[str, KitPerson] = Field(description="Those to forget, and any never trained on.")
    sources: list[SourceFile] = Field(description="The training records, and any other files.")
    sorting: Sorting | None = None

    @property
    def levels(self) -> list[int]:
        """The numbers of copies."""
        return sorted({each.copies for each in self.people.values() if each.copies is not None})
