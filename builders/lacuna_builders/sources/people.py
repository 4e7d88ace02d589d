"""A table of people: a `name` column, and any other columns as fields."""

from pathlib import Path
from typing import NamedTuple

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.row import refuse_totals
from lacuna_eval.io.tables import read_table


class Record(NamedTuple):
    name: str
    values: dict[str, str]  # by field; an empty cell is left out


def read_people(path: Path) -> list[Record]:
    refuse_totals(rows := read_table(path, ("name",)))
    fields = sorted({key for row in rows for key in row.cells} - {"name", ""})
    records = []
    first_row: dict[str, int] = {}
    for row in rows:
        name = row.text("name")
        values = {field: text for field in fields if (text := row.text(field))}
        if not name:
            raise row.error("'name' is empty. Give the name, or delete the row.")
        if not values:
            raise row.error(f"there is nothing but '{name}'. Fill in a field, or delete the row.")
        if (key := name.casefold()) in first_row:
            raise row.error(
                f"the name '{name}' is a duplicate of the one in row {first_row[key]}. "
                "Merge the two rows, or make the names differ."
            )
        first_row[key] = row.number
        records.append(Record(name, values))
    if "alias_of" in fields:
        raise LacunaError(f"{path}: the column name 'alias_of' is reserved. Rename the column.")
    return records
