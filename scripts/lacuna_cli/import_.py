"""`lacuna import`."""

from typing import Annotated

import typer

from lacuna_cli.common import Out, names_in
from lacuna_eval.io.output import require_free


def import_(
    model: Annotated[str, typer.Argument(help="The folder or Hub id that holds masked/.")],
    data: Annotated[
        str, typer.Option(metavar="DIR", help="The folder or Hub id of their Parquet files.")
    ],
    out: Out,
    fields: Annotated[
        str | None, typer.Option(metavar="FIELD,...", help="Such as Email_Address. Default: all.")
    ] = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="The model before injection, for the reversal scores."),
    ] = None,
    twin: Annotated[
        bool, typer.Option("--twin", help="Also take unmasked/, for the contrast scores.")
    ] = False,
) -> None:
    """Convert a release in the LACUNA authors' layout. It has masks, and no gold."""
    require_free(out)

    from lacuna_builders.imported.release import convert

    print(f"release {convert(model, data, out, names_in(fields), base, twin).id}: {out}")
