"""Delimited text and workbooks, as grids of cells in which a header is yet to be found."""

import csv
import io
import re
import zipfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import openpyxl

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.cells import as_shown
from lacuna_eval.io.progress import notice
from lacuna_eval.io.text import MOST_BYTES, MOST_CELLS, require_at_most

Grid = Iterator[tuple[int, list[Any]]]  # each row's number and cells

_DELIMITERS = ",;\t|"


class QuotingError(LacunaError):
    """A quotation mark out of place, which a sound file has too under a wrong delimiter."""


def delimited_grids(path: Path, text: str) -> Iterator[Grid]:
    """Read a text once for each delimiter. The header will show which is right."""
    require_at_most(max(map(text.count, _DELIMITERS + "\n")), MOST_CELLS, "cells", path)
    csv.field_size_limit(MOST_BYTES)
    return (_delimited(path, text, delimiter) for delimiter in _DELIMITERS)


def _delimited(path: Path, text: str, delimiter: str) -> Grid:
    lines = io.StringIO(text, newline="")
    reader, number = csv.reader(lines, delimiter=delimiter, skipinitialspace=True, strict=True), 1
    try:
        for cells in reader:
            # Exporters write ="007" to keep a spreadsheet from dropping the zeros.
            yield number, [re.sub(r'^="(.*)"$', r"\1", cell) for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise QuotingError(
            f"{path}, row {number}: a quotation mark is not closed, or text follows it ({error}). "
            'Put the whole cell in quotation marks, and write any inside it as "".'
        ) from None


def sheet_grids(path: Path, content: bytes) -> Iterator[Grid]:
    """Read each visible sheet of a workbook."""
    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(io.BytesIO(content)).infolist())
        require_at_most(unpacked, MOST_BYTES, "bytes once unpacked", path)
        values, formulas = (
            openpyxl.load_workbook(io.BytesIO(content), data_only=computed)
            for computed in (True, False)
        )
    except (zipfile.BadZipFile, KeyError, OSError, ValueError, SyntaxError):
        raise LacunaError(f"{path} is not a readable workbook. Save it again as xlsx.") from None
    shown = [sheet for sheet in values.worksheets if sheet.sheet_state == "visible"]
    return (_sheet(path, sheet, formulas[sheet.title]) for sheet in shown)


def _sheet(path: Path, sheet: Any, formulas: Any) -> Grid:
    spanned = sheet.max_row * sheet.max_column
    require_at_most(spanned, MOST_CELLS, "cells up to its last used one", f"{path}, {sheet.title}")
    # A value merged down a column holds for each of its rows.
    merged = {
        (row, span.min_col): sheet.cell(span.min_row, span.min_col)
        for span in sheet.merged_cells.ranges
        for row in range(span.min_row, span.max_row + 1)
    }
    for number, row in enumerate(sheet.iter_rows(), 1):
        cells = [merged.get((number, cell.column), cell) for cell in row]
        for cell in cells:
            uncomputed = cell.value is None and formulas[cell.coordinate].data_type == "f"
            if cell.data_type == "e" or (uncomputed and cell.data_type == "n"):
                raise LacunaError(
                    f"{path}, row {number}: the formula in {cell.coordinate} has no value. "
                    "Type the value in its place."
                )
        if sheet.row_dimensions[number].hidden:
            notice(f"{path}, row {number} is hidden in the sheet, and is read like any other.")
        yield number, [as_shown(cell) for cell in cells]
