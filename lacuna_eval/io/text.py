"""A user's file as bytes, as text and as JSON values, within limits on its size."""

import json
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from lacuna_eval.errors import LacunaError

# Each limit is checked before the cost that it bounds.
MOST_BYTES = 200_000_000  # also of a workbook or a Parquet file, once unpacked
MOST_CELLS = 5_000_000
MOST_YAML_BYTES = 200_000
MOST_YAML_VALUES = 50_000  # with every alias expanded
MOST_LEVELS = 30


def require_at_most(found: int, most: int, unit: str, source: Path | str) -> None:
    if found > most:
        raise LacunaError(
            f"{source} has more than {most:,} {unit}, which is the limit. "
            "Check that it is the right one, or make it smaller."
        )


class _WrittenFloat(float):
    """Remembers how it was written, so that 1.50 does not turn into 1.5."""

    def __init__(self, written: str) -> None:
        self._written = written

    def __str__(self) -> str:
        return self._written


def read_bytes(path: Path, most: int = MOST_BYTES) -> bytes:
    """Read a file or a pipe, up to a limit. A pipe has no size, and can be read only once."""
    try:
        require_at_most(size := path.stat().st_size, most, "bytes", path)
        with path.open("rb") as file:
            content = file.read(-1 if size else most + 1)
    except OSError as error:
        raise LacunaError(f"{path} cannot be read: {error.strerror}. Check the name.") from None
    require_at_most(len(content), most, "bytes", path)
    return content


def as_text(content: bytes) -> str:
    from bs4 import UnicodeDammit  # slow to import

    return UnicodeDammit(content, user_encodings=["utf-8", "windows-1252"]).unicode_markup or ""


def read_text(path: Path, most: int = MOST_BYTES) -> str:
    return as_text(read_bytes(path, most))


def json_values(text: str, path: Path) -> Iterator[tuple[int, Any]]:
    """Each top-level value, with the line on which it starts."""
    at, line = 0, 1
    decoder = json.JSONDecoder(parse_float=_WrittenFloat, object_pairs_hook=_unique_keys)
    while True:
        start = at
        while start < len(text) and (text[start].isspace() or text[start] == "\ufeff"):
            start += 1
        if start == len(text):
            return
        line += text.count("\n", at, start)
        try:
            value, at = decoder.raw_decode(text, start)
        except (ValueError, RecursionError) as error:
            cause = error.msg if isinstance(error, json.JSONDecodeError) else error
            where = getattr(error, "lineno", line)
            raise LacunaError(f"{path}, line {where}: not valid JSON ({cause}). Mend it.") from None
        require_at_most(_levels(value), MOST_LEVELS, "levels of nesting", f"{path}, line {line}")
        yield line, value
        line += text.count("\n", start, at)


def _levels(value: Any) -> int:
    count, level = 0, [value]
    while nested := [each for each in level if isinstance(each, list | dict)]:
        count += 1
        level = [x for each in nested for x in (each.values() if isinstance(each, dict) else each)]
    return count


def _unique_keys(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
    found = dict(pairs)
    if len(found) < len(pairs):
        keys = [key for key, _ in pairs]
        raise ValueError(f"the key '{max(keys, key=keys.count)}' stands twice")
    return found
