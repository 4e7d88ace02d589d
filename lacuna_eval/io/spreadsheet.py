"""CSV in which text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Mapping, Sequence
from pathlib import Path

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerows([map(_inert, cells) for cells in (rows[0], *(r.values() for r in rows))])


def _inert(cell: object) -> object:
    is_risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_risky else cell
