"""`lacuna export`."""

from typing import Annotated, Literal

import typer

from lacuna_cli.common import Out


def export(
    to: Annotated[Literal["open-unlearning"], typer.Option(help="The tool to export for.")],
    out: Out,
    release: Annotated[str | None, typer.Argument(help="Default: LACUNA_RELEASE.")] = None,
) -> None:
    """Write the data and configs with which another tool unlearns a release's model."""
    from lacuna_eval.integrations import open_unlearning
    from lacuna_eval.release.opening import find_release

    open_unlearning.export(find_release(release, "RELEASE", None), out)
    print(f"instructions: {out / 'LACUNA.md'}")
