"""A row of a user's table, whose cells are kept as they were typed."""

import ast
import datetime
import math
import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.cells import Unshown

_ROUNDED = re.compile(r"\d(?:[.,]\d+)?E\+\d\d")
_INVISIBLE = str.maketrans("", "", "\ufeff\u200b\u200e\u200f\u00ad")
_ITEM = re.compile(r"""'(?:[^'\\]|\\.)*'|"(?:[^"\\]|\\.)*"|-?\d+(?:\.\d+)?""")
_LIST = re.compile(rf"\[\s*(?:(?:{_ITEM.pattern})(?:\s*,\s*|\s+|(?=\])))*\]")
_TOTAL = re.compile(r"(?i)(?:grand |sub-?)?totals?:?|sum:?|average:?")


@dataclass(frozen=True)
class Row:
    path: Path
    number: int
    given: dict[str, Any]  # as the file has it
    cells: dict[str, Any]  # by `column_key`
    is_from_sheet: bool = False  # or from a format that spreadsheets write

    def error(self, problem: str) -> LacunaError:
        return LacunaError(f"{self.path}, row {self.number}: {problem}")

    def text(self, column: str) -> str:
        """A cell on one line, trimmed. Only an empty cell is empty: `NA` is a value."""
        return self._one_line(column, self.cells.get(column))

    def items(self, column: str) -> list[str] | None:
        """Read a cell as a list, also one that pandas or NumPy wrote. Any other cell gives None."""
        value = self.cells.get(column)
        if isinstance(value, str) and _LIST.fullmatch(value.strip()):
            try:
                value = [
                    x if x[-1].isdigit() else ast.literal_eval(x) for x in _ITEM.findall(value)
                ]
            except SyntaxError:
                raise self.error(
                    f"'{column}' is a damaged list. Put | between its items."
                ) from None
        return [self._one_line(column, each) for each in value] if isinstance(value, list) else None

    def texts(self, column: str) -> list[str]:
        """A list, or a cell whose items stand between | signs."""
        items = self.items(column)
        items = [each.strip() for each in self.text(column).split("|")] if items is None else items
        return list(filter(None, items))

    def _one_line(self, column: str, value: Any) -> str:
        if isinstance(value, list | dict | bytes):
            raise self.error(f"'{column}' holds a {type(value).__name__}. Give one plain value.")
        if isinstance(value, Unshown):
            raise self.error(
                f"'{column}' is a long number that a spreadsheet has rounded, or what {value} "
                "shows depends on its format or the reader's settings. Store that column as text."
            )
        text = " ".join(unicodedata.normalize("NFC", written(value)).translate(_INVISIBLE).split())
        if self.is_from_sheet and _ROUNDED.fullmatch(text):
            raise self.error(
                f"'{column}' is {text}, a long number that a spreadsheet has rounded. "
                "Export that column again as text."
            )
        return text


def written(value: Any) -> str:
    if value is None or (isinstance(value, float) and math.isnan(value)):
        return ""
    if isinstance(value, bool):
        return str(value).lower()
    if type(value) is float and value.is_integer():  # whole numbers beside an empty cell
        return str(int(value)) if abs(value) <= 2**53 else repr(value)
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return str(value.date())
    return str(value)


def column_key(header: str) -> str:
    """Normalize a header, so that `Birth City ` and `birthCity` are both `birth_city`."""
    spaced = re.sub(r"(?<=[a-z])(?=[A-Z][a-z])", " ", unicodedata.normalize("NFC", header))
    # Many scripts write their vowels as marks.
    kept = (
        c if unicodedata.category(c)[0] in "LMN" else " " for c in re.sub("['\u2019]", "", spaced)
    )
    key = "_".join("".join(kept).lower().split())
    return "email" if key == "e_mail" else key


def refuse_totals(rows: Sequence[Row]) -> None:
    """Refuse a row of totals among people: one called so, or a last one that adds up the rest."""

    def adds_up(column: str) -> bool:
        try:
            *parts, last = (float(row.text(column).replace(",", "") or 0) for row in rows)
        except ValueError:
            return False
        return sum(map(bool, parts)) > 2 and math.isclose(sum(parts), last)

    last = rows[-1]
    has_gaps = not all(map(last.text, last.cells))
    for row in rows:
        if _TOTAL.fullmatch(row.text("name")) or (
            row is last and has_gaps and any(map(adds_up, row.cells))
        ):
            raise row.error("this is a row of totals, and no person. Delete it.")
