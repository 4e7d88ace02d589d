"""The table of the people who asked to be deleted. No error quotes a cell."""

from pathlib import Path
from typing import NamedTuple

from lacuna_eval.io.row import refuse_totals
from lacuna_eval.io.tables import read_table


class Requester(NamedTuple):
    id: str  # the table's, or else the row
    name: str
    values: dict[str, str]  # by field; an empty cell is left out


def read_requesters(path: Path, content: bytes) -> list[Requester]:
    people = []
    first_row: dict[tuple[str, str], int] = {}
    refuse_totals(rows := read_table(path, ("name",), content=content))
    for row in rows:
        name, who = row.text("name"), row.text("id") or f"row {row.number}"
        if not any(map(str.isalpha, name)):
            raise row.error("'name' has no letters. Give the name, or delete the row.")
        for key in (("name", name.casefold()), ("id", who)):
            if (first := first_row.setdefault(key, row.number)) != row.number:
                raise row.error(
                    f"its {key[0]} is that of row {first}. Merge the rows, with a column for each "
                    "value, or make a request for each."
                )
        fields = sorted(row.cells.keys() - {"name", "id", ""})
        people.append(Requester(who, name, {f: text for f in fields if (text := row.text(f))}))
    return people
