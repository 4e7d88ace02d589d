"""CSV in which text stays text when a spreadsheet opens it."""

import csv
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

_STARTS_A_FORMULA = ("=", "+", "-", "@", "\t", "\r")


@contextmanager
def writing_csv(path: Path, header: Iterable[str]) -> Iterator[Callable[[Iterable[object]], None]]:
    """Yield a function that writes one row."""
    with path.open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(map(_inert, header))
        yield lambda cells: writer.writerow(map(_inert, cells))


def write_csv(path: Path, rows: Sequence[Mapping[str, object]]) -> None:
    with writing_csv(path, rows[0]) as write_row:
        for row in rows:
            write_row(row.values())


def _inert(cell: object) -> object:
    is_risky = isinstance(cell, str) and cell.lstrip(" ").startswith(_STARTS_A_FORMULA)
    return f"'{cell}" if is_risky else cell
