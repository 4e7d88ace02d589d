"""`lacuna compare`."""

from itertools import compress
from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import Out

_ONLY_IN_THE_FILES = ("forget_quality", "erasure", "people", "robustness", "localization")


def compare(
    results: Annotated[list[Path], typer.Argument(help="Each a results.json, or its folder.")],
    out: Out,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Add the tuned methods that come with the release.")
    ] = False,
) -> None:
    """Put results in one table, ranked by residue, as Markdown, CSV and LaTeX."""
    from lacuna_eval.report import comparison
    from lacuna_eval.report.table import console, new_table

    header, *rows = comparison.compare(results, out, baselines)
    shown = [not name.startswith(_ONLY_IN_THE_FILES) for name in header]
    table = new_table(*(name.replace(".", ".\n") for name in compress(header, shown)))
    for row in rows:
        table.add_row(*compress(row, shown))
    console().print(table)
    print(f"comparison: {out / 'comparison.md'}")
