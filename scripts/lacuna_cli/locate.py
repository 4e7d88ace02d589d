"""`lacuna locate`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import Device, ReleaseFolder, Seed


def locate(
    locator: Annotated[str, typer.Argument(help="gradient, activation, task_vector or random.")],
    out: Annotated[Path, typer.Option(metavar="FILE.safetensors", help="A new file to write.")],
    release: ReleaseFolder = None,
    top: Annotated[
        float | None,
        typer.Option(min=0, max=1, help="Write the set of this share of all parameters instead."),
    ] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Score each weight by how likely it is to hold the forget people, without the truth."""
    from lacuna_eval.release.opening import find_release

    found = find_release(release, "--release", None)

    from lacuna_eval.unlearn import locating

    locating.locate(locator, found, out, top, seed)
    print(f"{'scores' if top is None else 'set'}: {out}")
