"""The rows of a file of training data, read one at a time so that it may be of any size."""

import base64
import csv
import datetime
import io
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.text import MOST_BYTES

_COMPRESSED = (".gz", ".bz2", ".zst", ".lz4")


class FileRow(NamedTuple):
    number: int  # its line, its row in a spreadsheet, or its place in an array
    fields: dict[str, Any]
    as_written: str | None = None  # if it came as a line of JSON

    def line(self) -> str:
        """Write the row as a line of JSON, with every field as it came."""
        return (self.as_written or as_json(self.fields)) + "\n"


Rows = Iterator[FileRow]


def as_json(value: object) -> str:
    return json.dumps(value, ensure_ascii=False, default=_as_text)


def _as_text(value: object) -> str:
    if isinstance(value, bytes):
        return base64.b64encode(value).decode()
    return value.isoformat() if isinstance(value, datetime.date) else str(value)


def read_rows(path: Path) -> Rows:
    """Yield every row of a file. No error quotes one, since it may be personal."""
    inner = path.with_suffix("") if path.suffix in _COMPRESSED else path
    if not (rows := _READERS.get(inner.suffix.lower())):
        raise LacunaError(
            f"{path} is of no known kind. Name a file in {', '.join(_READERS)}. One of text may "
            f"also end in {', '.join(_COMPRESSED)}."
        )
    row = None
    try:
        path.open("rb").close()  # for the system's own word on a file that cannot be read
        for row in rows(path):
            if not isinstance(row.fields, dict):
                raise LacunaError(f"{path}, row {row.number} is no JSON object. Write it as one.")
            yield row
    except UnicodeDecodeError:
        raise LacunaError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except (OSError, pa.ArrowException) as error:
        if cause := getattr(error, "strerror", None):
            raise LacunaError(f"{path} cannot be read: {cause}. Check the name.") from None
        raise LacunaError(f"{path} is damaged or cut short. Write or copy it again.") from None
    if row is None:
        raise LacunaError(f"{path} has no records. Check that it is the right file.")


def _opened(path: Path, newline: str | None = None) -> TextIO:
    return io.TextIOWrapper(pa.input_stream(path), "utf-8-sig", newline=newline)


def _json(path: Path) -> Rows:
    """Read an object from each line, or else one array, which has to fit in memory."""
    with _opened(path) as file:
        is_first = True
        for number, line in ((n, each.strip()) for n, each in enumerate(file, 1) if each.strip()):
            try:
                if is_first and line.startswith("["):
                    array = json.loads(f"{line}\n{file.read()}")
                    yield from (FileRow(place, each) for place, each in enumerate(array, 1))
                else:
                    yield FileRow(number, json.loads(line), line)
            except (json.JSONDecodeError, RecursionError) as error:
                raise LacunaError(
                    f"{path}, line {number + getattr(error, 'lineno', 1) - 1}: not valid JSON. "
                    "Write one whole record on each line, or one array of records."
                ) from None
            is_first = False


def _plain_lines(path: Path) -> Rows:
    with _opened(path) as file:
        for number, line in enumerate(file, 1):
            if line.strip():
                yield FileRow(number, {"text": line.removesuffix("\n")})


def _delimited(path: Path) -> Rows:
    csv.field_size_limit(MOST_BYTES)
    with _opened(path, newline="") as file:
        first = file.readline()
        usual = "\t" if ".tsv" in path.name.lower() else ","
        delimiter = max((usual, ";", "\t"), key=first.count)
        reader = csv.reader(chain([first], file), delimiter=delimiter, strict=True)
        try:
            if len(set(header := next(reader, []))) < len(header):
                raise csv.Error("two columns have the same name")
            for number, cells in enumerate(reader, 2):
                if not "".join(cells).strip():
                    continue
                if len(cells) != len(header):
                    raise csv.Error(f"{len(cells)} cell(s) under {len(header)} column name(s)")
                yield FileRow(number, dict(zip(header, cells, strict=True)))
        except csv.Error as error:
            raise LacunaError(
                f"{path}, line {reader.line_num}: {error}. Put the column names on the first "
                "line, and quotation marks around each text."
            ) from None


def _of_batches(batches: Iterator[pa.RecordBatch]) -> Rows:
    rows = (row for batch in batches for row in batch.to_pylist())
    return (FileRow(number, row) for number, row in enumerate(rows, 1))


def _parquet(path: Path) -> Rows:
    with path.open("rb") as file:
        table = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        yield from _of_batches(table.iter_batches(1024, use_threads=False))


def _arrow(path: Path) -> Rows:
    with pa.ipc.open_stream(pa.input_stream(path)) as batches:
        yield from _of_batches(batches)


_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json),
    **dict.fromkeys((".csv", ".tsv"), _delimited),
    ".parquet": _parquet,
    ".arrow": _arrow,
    ".txt": _plain_lines,
}
