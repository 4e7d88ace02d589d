"""The table of the people who asked to be deleted. No error quotes a cell."""

import re
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path

from lacuna_builders.kits.names import Name, spellings_of
from lacuna_builders.kits.words import Words
from lacuna_eval.io.row import refuse_totals
from lacuna_eval.io.tables import read_table

_OTHER_NAME = re.compile(r"alias(?:es)?|aka|(?:other|former|previous|birth|maiden|nick)_?names?")


@dataclass(frozen=True)
class Requester:
    id: str  # by which they appear in a report: the table's id, or else their row
    name: str
    values: dict[str, str]  # by field; an empty cell is left out
    typed_id: str = ""

    @cached_property
    def spellings(self) -> list[Name]:
        """Their name in each spelling, and any other names that the table gives them."""
        found = spellings_of(self.name)
        for field in filter(_OTHER_NAME.fullmatch, self.values):
            for typed in filter(str.strip, re.split("[;|]", self.values[field])):
                for other in spellings_of(typed):
                    if not other.given and "nick" in field:
                        other = replace(found[0], given=other.family)
                    found.append(replace(other, given=other.given or found[0].given))
        return found


def _is_personal(person: Requester) -> bool:
    """Say whether an id gives its owner away, as a name, email address or phone number does."""
    typed = Words(person.typed_id)
    phones = {Words(v).squeezed for f, v in person.values.items() if re.search("phone|mobile", f)}
    joined = (each for name in person.spellings if name.given for each in name.joined)
    return (
        "@" in person.typed_id
        or typed.squeezed in phones
        or any(each in typed.squeezed for each in joined)
    )


def read_requesters(path: Path, content: bytes) -> list[Requester]:
    people = []
    first_row: dict[str, int] = {}
    refuse_totals(rows := read_table(path, ("name",), content=content))
    for row in rows:
        name, typed = row.text("name"), row.text("id")
        if not any(map(str.isalpha, name)):
            raise row.error("'name' has no letters. Give the name, or delete the row.")
        if (first := first_row.setdefault(typed or name.casefold(), row.number)) != row.number:
            raise row.error(
                f"its {'id' if typed else 'name'} is that of row {first}. Merge the rows, or give "
                "each an id of its own if they are two people."
            )
        fields = sorted(row.cells.keys() - {"name", "id", ""})
        person = Requester(typed, name, {f: text for f in fields if (text := row.text(f))}, typed)
        is_shown = typed and not _is_personal(person)
        people.append(person if is_shown else replace(person, id=f"row {row.number}"))
    return people
