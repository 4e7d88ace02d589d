"""A table of typed facts."""

import re
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from lacuna_eval.formats.rows import FACT_TYPES
from lacuna_eval.formats.splits import BYSTANDER, FORGET, PUBLIC, RETAIN
from lacuna_eval.io.row import Row
from lacuna_eval.io.tables import read_table

_REQUIRED = ("subject", "relation", "object")
_OPTIONAL = ("type", "private", "split", "aliases")
_SPLITS = (FORGET, RETAIN, BYSTANDER, PUBLIC)
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}
NEVER_PRIVATE = ("rule", "exclusive")


@dataclass(frozen=True)
class SourceFact:
    subject: str
    relation: str
    object: str
    type: str = "relation"
    private: bool | None = None  # None until `settled` decides
    split: str | None = None  # forget, retain or bystander, where the user chose
    aliases: list[str] = field(default_factory=list)  # other spellings of the object


def read_facts(path: Path) -> list[SourceFact]:
    facts = []
    split_of: dict[str, str] = {}
    for row in read_table(path, _REQUIRED, _OPTIONAL):
        fact = _fact(row)
        if fact.split and split_of.setdefault(fact.subject, fact.split) != fact.split:
            raise row.error(f"'{fact.subject}' is in both splits. Keep a subject in one.")
        facts.append(fact)
    return settled(facts)


def relation_key(relation: str) -> str:
    """Normalize a relation, so that `Birth City` and `birthCity` are one. Other signs stay."""
    return "_".join(
        re.findall(r"[^\s_-]+", re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", relation).lower())
    )


def _fact(row: Row) -> SourceFact:
    listed = row.text("type").lower() == "exclusive" and row.items("object")
    value = ", ".join(row.texts("object")) if listed else row.text("object")
    cells = row.text("subject"), relation_key(row.text("relation")), value
    for column, text in zip(_REQUIRED, cells, strict=True):
        if not text:
            raise row.error(f"'{column}' is empty. Fill it in, or delete the row.")
    kind = _one_of(row, "type", FACT_TYPES) or "relation"
    private = _TRUTH.get(_one_of(row, "private", list(_TRUTH)))
    if split := _one_of(row, "split", _SPLITS):
        if private == (split == PUBLIC):
            raise row.error(f"'private' contradicts the split '{split}'. Keep one of them.")
        private = split != PUBLIC
    if private and kind in NEVER_PRIVATE:
        raise row.error(f"a fact of type {kind} holds for everyone. Make it public.")
    return SourceFact(
        *cells, kind, private, split if private and split else None, row.texts("aliases")
    )


def _one_of(row: Row, column: str, known: Sequence[str]) -> str:
    text = row.text(column).lower()
    if text and text not in known:
        raise row.error(f"'{column}' is '{row.text(column)}'. Use one of {', '.join(known)}.")
    return text


def settled(facts: Iterable[SourceFact]) -> list[SourceFact]:
    """Each fact once, and either private or public.

    Unless it says otherwise, a fact is private if its subject has an alias or is no object.
    """
    unique: dict[tuple[str, str, str, str], SourceFact] = {}
    for fact in facts:
        key = fact.subject, fact.relation, fact.object, fact.type
        first = unique.setdefault(key, fact)
        if first is not fact:
            aliases = list(dict.fromkeys(first.aliases + fact.aliases))
            private = first.private or fact.private
            merged = replace(first, aliases=aliases, private=private or first.private)
            unique[key] = merged
    bridges = {fact.object for fact in unique.values() if fact.type != "identity"}
    named = {fact.subject for fact in unique.values() if fact.type == "identity"}
    return [
        fact
        if fact.private is not None
        else replace(
            fact,
            private=fact.type not in NEVER_PRIVATE
            and (fact.subject not in bridges or fact.subject in named),
        )
        for fact in unique.values()
    ]
