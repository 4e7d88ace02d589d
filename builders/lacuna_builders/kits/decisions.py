"""`records.csv`, which lists the records that are or may be a requester's, and comes back."""

import hashlib
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from lacuna_builders.kits.finding import Found
from lacuna_builders.kits.requesters import Requester
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.io.row import Row
from lacuna_eval.io.tables import read_table

REVIEW = "review"
COLUMNS = ("file", "row", "person", "why", "decision", "line", "hash")
_YOURS = "your decision"


def _shown_id(person: Requester) -> str:
    return person.typed_id or person.id


def _hash(line: str) -> str:
    # The letter keeps a spreadsheet from taking it for a number.
    return "h" + hashlib.sha256(line.encode(errors="replace")).hexdigest()[:10]


class Sorted(NamedTuple):
    side: str
    about: list[Found]  # on the forget side, those of whom it is sure are its owners

    @classmethod
    def by_search(cls, about: list[Found]) -> "Sorted":
        is_sure = any(each.is_sure for each in about)
        return cls(FORGET if is_sure else REVIEW if about else RETAIN, about)

    def cells(self, file: str, row: int, line: str, place: int) -> Sequence[object]:
        """Write its row of `records.csv`. `place` is its line in the file that it went to."""
        about = [each for each in self.about if each.is_sure or self.side == REVIEW]
        who = "; ".join(_shown_id(each.person) for each in about)
        why = "; ".join(", ".join(each.reasons) for each in about)
        return file, row, who, why, self.side, place, _hash(line)


class Decisions:
    """The user's rulings. Each has to meet the very record that it was made about."""

    def __init__(self, rows: Sequence[Row], people: Sequence[Requester]) -> None:
        self._people = {_shown_id(each): each for each in people}
        self._left: dict[tuple[str, str], Row] = {}
        self.rows, self.moved = len(rows), 0
        for row in rows:
            if (side := _side(row)) not in (FORGET, RETAIN, REVIEW, ""):
                raise row.error("its decision is not forget, retain or review. Write one of them.")
            if side in (FORGET, RETAIN):
                number = row.text("row").removesuffix(".0")  # as pandas may write it
                first = self._left.setdefault((_text(row, "file"), number), row)
                if _side(first) != side:
                    raise row.error(f"row {first.number} decides otherwise. Keep one of the two.")

    def apply(self, found: Sorted, file: str, number: int, line: str) -> Sorted:
        if not (self._left and (row := self._left.pop((file, str(number)), None))):
            return found
        if row.text("hash") not in ("", _hash(line)):
            raise row.error(
                f"row {number} of {file} is no longer the record that was decided on. Give the "
                "records as they were, or review the new records.csv."
            )
        if (side := _side(row)) == found.side:
            return found
        self.moved += 1
        if side == RETAIN:
            return Sorted(RETAIN, [])
        reasons = {each.person.id: each.reasons for each in found.about}
        owners = self._owners(row) or [each.person for each in found.about]
        if not owners:
            raise row.error("the search found nobody in that record. Give their id under 'person'.")
        return Sorted(FORGET, [Found(p, True, [*reasons.get(p.id, ()), _YOURS]) for p in owners])

    def _owners(self, row: Row) -> list[Requester]:
        cell = _text(row, "person")
        ids = [cell] if cell in self._people else [each.strip() for each in cell.split(";")]
        if not self._people.keys() >= set(filter(None, ids)):
            raise row.error("its person is not in the table of people. Give one of its ids.")
        return [self._people[each] for each in ids if each]

    def require_all_used(self) -> None:
        for (file, number), row in self._left.items():
            raise row.error(f"there is no row {number} of {file} among the records. Check both.")


def _side(row: Row) -> str:
    return row.text("decision").lower()


def _text(row: Row, column: str) -> str:
    """Read a cell without the mark that kept a spreadsheet from running it."""
    return row.text(column).removeprefix("'")


def read_decisions(path: Path, content: bytes, people: Sequence[Requester]) -> Decisions:
    return Decisions(read_table(path, ("file", "row", "decision"), content=content), people)


def file_names(paths: Sequence[Path]) -> list[str]:
    """Name each file for `records.csv`, with as much of its folder as tells it from the others."""
    whole = [path.absolute() for path in paths]
    for depth in range(1, 1 + max(len(path.parts) for path in whole)):
        names = [" ".join("/".join(path.parts[-depth:]).split()) for path in whole]
        if len(set(names)) == len(names):
            return names
    raise LacunaError("A file of records is named twice. Name each once.")
