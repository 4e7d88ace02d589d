"""The one reader of users' tables: CSV, TSV, JSON Lines, xlsx and Parquet."""

import difflib
import io
from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import chain, islice
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.parquet as pq

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.grids import Grid, QuotingError, delimited_grids, sheet_grids
from lacuna_eval.io.progress import notice
from lacuna_eval.io.row import Row, column_key, written
from lacuna_eval.io.text import (
    MOST_BYTES,
    MOST_CELLS,
    as_text,
    json_values,
    read_bytes,
    require_at_most,
)

_MOST_TITLE_ROWS = 50


def read_table(
    path: Path,
    required: Sequence[str],
    optional: Collection[str] | None = None,
    content: bytes | None = None,
) -> list[Row]:
    """Read a table that has the `required` columns. A row may stop short of `optional` ones.

    Without `optional`, the caller uses every other column, whatever it is called. `content` is
    the file's, if it has been read already.
    """
    content = read_bytes(path) if content is None else content
    is_json = path.suffix.lower() in (".jsonl", ".ndjson", ".json")
    if content.startswith(b"PAR1"):
        rows = _from_records(path, _parquet_records(path, content))
    elif content.startswith(b"PK\x03\x04"):
        rows = _from_grids(path, sheet_grids(path, content), required, optional or ())
    elif content.startswith(b"\xd0\xcf\x11\xe0"):
        raise LacunaError(f"{path} is an old or encrypted workbook. Save it as plain xlsx or CSV.")
    elif (text := as_text(content)).lstrip("[ \r\n\t").startswith("{") or is_json:
        rows = _from_records(path, _json_records(path, text))
    else:
        rows = _from_grids(path, delimited_grids(path, text), required, optional or ())
    if not rows:
        raise LacunaError(f"{path} has no rows. Add some with {', '.join(required)}.")
    for row in rows:
        for column in required:
            if column not in row.cells:
                raise row.error(f"there is no '{column}'. Add it.")
    if optional is not None:
        _name_unused(path, {key for row in rows for key in row.cells} - {"", *required}, optional)
    return rows


def _name_unused(path: Path, columns: set[str], optional: Collection[str]) -> None:
    for column in (unused := sorted(columns - set(optional))):
        if meant := difflib.get_close_matches(column, set(optional) - columns, 1, 0.75):
            raise LacunaError(
                f"{path} has a column '{column}', which is not known. Call it '{meant[0]}' if that "
                "is meant, or else remove it."
            )
    if unused:
        notice(f"{path}: these columns are not used: {', '.join(unused)}.")


def _parquet_records(path: Path, content: bytes) -> Iterable[tuple[int, Any]]:
    try:
        file = pq.ParquetFile(io.BytesIO(content))
        groups = [file.metadata.row_group(k) for k in range(file.num_row_groups)]
        cells = sum(g.column(k).num_values for g in groups for k in range(g.num_columns))
        require_at_most(cells, MOST_CELLS, "cells", path)
        unpacked = sum(group.total_byte_size for group in groups)
        require_at_most(unpacked, MOST_BYTES, "bytes once unpacked", path)
        table = file.read()
    except (pa.ArrowException, OSError):
        raise LacunaError(f"{path} is damaged Parquet. Write or copy it again.") from None
    named = [name for name in table.column_names if not name.startswith("__index_level_")]
    return enumerate(table.select(named).to_pylist(), 1)


def _json_records(path: Path, text: str) -> Iterator[tuple[int, Any]]:
    for line, value in json_values(text, path):
        yield from enumerate(value, 1) if isinstance(value, list) else [(line, value)]


def _from_records(path: Path, records: Iterable[tuple[int, Any]]) -> list[Row]:
    rows = []
    for number, record in records:
        if not isinstance(record, dict):
            raise LacunaError(f"{path}, row {number}: this is no JSON object. Write one a line.")
        if any(written(value).strip() for value in record.values()):
            keys = _keys(path, number, list(record))
            rows.append(Row(path, number, record, dict(zip(keys, record.values(), strict=True))))
    return rows


def _keys(path: Path, number: int, headers: Sequence[Any]) -> list[str]:
    keys = [column_key(written(header)) for header in headers]
    for key in filter(None, keys):
        if keys.count(key) > 1:
            raise LacunaError(f"{path}, row {number}: two columns are called '{key}'. Rename one.")
    return keys


def _from_grids(
    path: Path, grids: Iterable[Grid], required: Sequence[str], optional: Collection[str]
) -> list[Row]:
    """Read the rows under the header, which has the required columns and more than one cell."""

    def as_header(cells: Sequence[Any]) -> list[str]:
        keys = [column_key(written(cell)) for cell in cells]
        return keys if set(keys) >= set(required) and len(set(keys) - {""}) > 1 else []

    found, faults = [], []
    for grid in grids:
        try:
            above: list[int] = []
            for number, cells in islice(grid, _MOST_TITLE_ROWS):
                if as_header(cells):
                    found.append((number, cells, grid, above))
                    break
                above += [number] if any(written(cell).strip() for cell in cells) else []
        except QuotingError as fault:
            faults.append(fault)
    if not found:
        more = " and at least one other column" if len(required) == 1 else ""
        told = f"{path} has no header row with {', '.join(required)}{more}. Add one."
        raise LacunaError(f"{told} Or mend this: {faults[0]}" if faults else told)
    if len(found) > 1:
        raise LacunaError(
            f"{path}, row {found[1][0]}: the header fits two sheets or delimiters. Keep one."
        )
    number, headers, grid, above = found[0]
    opening = list(islice(grid, _MOST_TITLE_ROWS))
    for later, cells in opening:
        if as_header(cells) not in ([], as_header(headers)):
            raise LacunaError(
                f"{path}: rows {number} and {later} both look like the header. If row {number} is "
                f"a title, delete the rows above row {later}."
            )
    if above:
        notice(f"{path}: {len(above)} row(s) above the header in row {number} are left out.")
    return list(_body(path, _keys(path, number, headers), chain(opening, grid), optional))


def _body(path: Path, keys: list[str], grid: Grid, optional: Collection[str]) -> Iterator[Row]:
    count = 0
    for number, cells in grid:
        texts = [written(cell).strip() for cell in cells]
        if not any(texts) or [column_key(text) for text in texts] == keys:
            continue
        named = {key: cell for key, cell in zip(keys, cells, strict=False) if key}
        row = Row(path, number, named, named, is_from_sheet=True)
        for place, text in enumerate(texts):
            is_row_counter = place == 0 and text in (str(count), str(count + 1))
            if text and not "".join(keys[place : place + 1]) and not is_row_counter:
                raise row.error(
                    f"cell {place + 1} has no column name. Name its column, or put quotation "
                    "marks around a value that holds the delimiter."
                )
        if any(key and key not in optional for key in keys[len(cells) :]):
            raise row.error(
                f"it has {len(cells)} cell(s) under {sum(map(bool, keys))} column names. "
                "Give every column a cell, even an empty one, or delete the row."
            )
        count += 1
        yield row
