"""`lacuna compare`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import Out, names_in


def compare(
    results: Annotated[list[Path], typer.Argument(help="Each a results.json, or its folder.")],
    out: Out,
    baselines: Annotated[
        bool, typer.Option("--baselines", help="Add the tuned methods that come with the release.")
    ] = False,
    columns: Annotated[
        str | None,
        typer.Option(metavar="METRIC,...", help="Print these metrics, of which `cost` may be one."),
    ] = None,
) -> None:
    """Put results in one table, ranked by residue, and test which method beats which."""
    from lacuna_eval.report import comparison
    from lacuna_eval.report.table import console, new_table

    (header, *rows), findings = comparison.compare(results, out, baselines, names_in(columns) or ())
    table = new_table(*header)
    for row in rows:
        table.add_row(*row)
    console().print(table)
    for finding in findings:
        console().print(finding, soft_wrap=True)
    print(f"comparison: {out / 'comparison.md'}")
