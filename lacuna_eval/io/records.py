"""Training records, read one at a time so that a file may be of any size."""

import csv
import json
from collections.abc import Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple, TextIO

import pyarrow as pa
import pyarrow.parquet as pq

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.text import MOST_BYTES

Message = dict[str, Any]
Rows = Iterator[tuple[int, Any]]

_COLUMNS = ("messages", "conversations", "text", "prompt", "completion")
_SHAREGPT_ROLES = {"human": "user", "gpt": "assistant"}
_NO_COLUMN = (
    "there is no 'text' or 'messages', nor a 'prompt' with a 'completion'. Give each record as "
    "the model is trained on it, under one of those names."
)


class Record(NamedTuple):
    texts: list[str]  # its text, or what each of its messages says
    messages: list[Message] | None = None

    def line(self) -> str:
        """Write the record as a line of JSON, in the form that trainers read."""
        fields = {"messages": self.messages} if self.messages else {"text": self.texts[0]}
        return json.dumps(fields, ensure_ascii=False, default=str) + "\n"


def read_records(path: Path) -> Iterator[Record]:
    """Yield a file's records but the empty ones. No error quotes one, since it may be personal."""
    if not (rows := _READERS.get(path.suffix.lower())):
        raise LacunaError(f"{path} is of no known kind. Name a file in {', '.join(_READERS)}.")
    is_empty = True
    try:
        for number, row in rows(path):
            try:
                record = _record(row)
            except ValueError as error:
                raise LacunaError(f"{path}, row {number}: {error}") from None
            if any(map(str.strip, record.texts)):
                is_empty = False
                yield record
    except UnicodeDecodeError:
        raise LacunaError(f"{path} is not UTF-8 text. Save it as UTF-8.") from None
    except pa.ArrowException:
        raise LacunaError(f"{path} is damaged Parquet. Write or copy it again.") from None
    except OSError as error:
        raise LacunaError(f"{path} cannot be read: {error.strerror}. Check the name.") from None
    if is_empty:
        raise LacunaError(f"{path} has no records. Check that it is the right file.")


def _record(row: Any) -> Record:
    if not isinstance(row, dict):
        raise ValueError("this is no JSON object. Write one on each line.")
    cells = {key.strip().lower(): value for key, value in row.items()}
    if chat := cells.get("messages") or cells.get("conversations"):
        return _chat(chat)
    if "prompt" in cells and "completion" in cells and not cells.get("text"):
        parts = [cells["prompt"], cells["completion"]]
        if all(isinstance(part, list) for part in parts):
            return _chat([*chain(*parts)])
    elif cells.keys() & _COLUMNS[:3]:
        parts = [cells.get("text")]
    else:
        raise ValueError(_NO_COLUMN)
    if not all(isinstance(part, str | None) for part in parts):
        raise ValueError("its text is not a string. Give one, or a list under 'messages'.")
    return Record(["".join(part or "" for part in parts)])


def _chat(given: Any) -> Record:
    try:
        messages = list(map(_message, json.loads(given) if isinstance(given, str) else given))
        return Record([_said(each["content"]) for each in messages], messages)
    except (ValueError, TypeError, KeyError, AttributeError):
        raise ValueError(
            "its messages are not a JSON list of objects with 'role' and 'content'. Write them so."
        ) from None


def _message(given: Message) -> Message:
    if "from" in given:
        role = _SHAREGPT_ROLES.get(given["from"], given["from"])
        return {"role": role, "content": given["value"]}
    is_call = given.get("tool_calls")
    return {
        "role": given["role"],
        "content": (given.get("content") if is_call else given["content"]) or "",
    } | {key: value for key, value in given.items() if value is not None}


def _said(content: Any) -> str:
    return content if isinstance(content, str) else "".join(p.get("text") or "" for p in content)


def _opened(path: Path, newline: str | None = None) -> TextIO:
    return path.open(encoding="utf-8-sig", newline=newline)


def _json_lines(path: Path) -> Rows:
    with _opened(path) as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip():
                    yield number, json.loads(line)
            except (ValueError, RecursionError):
                raise LacunaError(
                    f"{path}, line {number}: not valid JSON. Write one whole record on each line."
                ) from None


def _plain_lines(path: Path) -> Rows:
    with _opened(path) as file:
        yield from ((n, {"text": line.removesuffix("\n")}) for n, line in enumerate(file, 1))


def _delimited(path: Path) -> Rows:
    csv.field_size_limit(MOST_BYTES)
    with _opened(path, newline="") as file:
        first = file.readline()
        usual = "\t" if path.suffix.lower() == ".tsv" else ","
        delimiter = max((usual, ";", "\t"), key=first.count)
        reader = csv.reader(chain([first], file), delimiter=delimiter, strict=True)
        try:
            header = next(reader, [])
            for cells in (each for each in reader if "".join(each).strip()):
                if len(cells) != len(header):
                    raise csv.Error(f"{len(cells)} cell(s) under {len(header)} column name(s)")
                yield reader.line_num, dict(zip(header, cells, strict=True))
        except csv.Error as error:
            raise LacunaError(
                f"{path}, line {reader.line_num}: {error}. Put the column names on the first "
                "line, and quotation marks around each text."
            ) from None


def _parquet(path: Path) -> Rows:
    with path.open("rb") as file:
        table = pq.ParquetFile(file, buffer_size=2**20, pre_buffer=False)
        batches = table.iter_batches(1024, use_threads=False)
        yield from enumerate((row for batch in batches for row in batch.to_pylist()), 1)


_READERS = {
    **dict.fromkeys((".jsonl", ".ndjson", ".json"), _json_lines),
    **dict.fromkeys((".csv", ".tsv"), _delimited),
    ".parquet": _parquet,
    ".txt": _plain_lines,
}
