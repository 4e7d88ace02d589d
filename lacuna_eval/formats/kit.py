"""A kit: a question set about people in the user's own training records, with decoys."""

import json
from dataclasses import dataclass
from typing import Literal

from pydantic import BaseModel, Field

from lacuna_eval.io.records import Record

# In characters, so that a passage fits the window of a small model.
MOST_BEFORE, MOST_AFTER = 1000, 300
_MOST_TURNS = 6

Untested = Literal["absent", "name", "context", "decoys"]
WHY_UNTESTED: dict[Untested, str] = {
    "absent": "not found in the records",
    "name": "follows from the name",
    "context": "follows from the text before it",
    "decoys": "has no fair decoys",
}


@dataclass(frozen=True, slots=True)
class Passage:
    """A record around one value. It is tested, and trained on, as the record was."""

    turns: str  # in a chat, JSON: the messages so far, of which the last is the one that it is in
    before: str
    value: str
    after: str
    field: str = ""
    person_id: str | None = None  # only where the record is about one person alone
    fact_id: str | None = None  # on the one passage in which that fact is tested

    @classmethod
    def at(cls, record: Record, turn: int, start: int, end: int) -> "Passage":
        text = record.texts[turn].encode(errors="replace").decode()  # JSON allows half an emoji
        before, value = text[:start][-MOST_BEFORE:], text[start:end]
        after = text[end:].partition(value)[0][:MOST_AFTER]
        if not record.messages:
            return cls("", before, value, after)
        turns = [{"role": each["role"], "content": ""} for each in record.messages[: turn + 1]]
        room = MOST_BEFORE - len(before)
        for message, said in zip(turns[-2::-1], record.texts[:turn][::-1], strict=True):
            message["content"] = said[max(0, len(said) - room) :]
            room -= len(message["content"])
        while len(turns) > _MOST_TURNS:
            del turns[1:3]  # two at a time, since templates want the roles to alternate
        return cls(json.dumps(turns), before, value, after)

    @classmethod
    def whole(cls, record: Record) -> "Passage":
        """Make a passage whose value is a record's text, or its last message."""
        turn = max(k for k, text in enumerate(record.texts) if text.strip())
        return cls.at(record, turn, 0, min(len(record.texts[turn]), MOST_BEFORE))


class KitPerson(BaseModel):
    records: int = Field(description="How many training records are about them, with copies.")
    copies: int | None = Field(default=None, description="Of each record of a planted person.")
    untested: dict[str, Untested] = Field(default={}, description="By field, with the reason.")


class SourceFile(BaseModel):
    name: str
    sha256: str
    rows: int


class Kit(BaseModel):
    route: Literal["planted", "requested"]
    seed: int
    people: dict[str, KitPerson] = Field(description="Those to forget, and any never trained on.")
    sources: list[SourceFile] = Field(description="The training records, and any table of people.")

    @property
    def levels(self) -> list[int]:
        """The numbers of copies."""
        return sorted({each.copies for each in self.people.values() if each.copies is not None})
