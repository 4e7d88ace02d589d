"""`lacuna publish`."""

from typing import Annotated, Literal

import typer


def publish(
    release: Annotated[str, typer.Argument(help="A release that has passed its certificate.")],
    to: Annotated[
        str,
        typer.Option(
            metavar="NAMESPACE/NAME", help="Of the data and the model. The truth gets NAME-truth."
        ),
    ],
    tag: Annotated[str | None, typer.Option(help="Default: release-ID.")] = None,
    private: Annotated[
        bool, typer.Option("--private", help="Create private repositories.")
    ] = False,
    synthetic: Annotated[
        bool, typer.Option("--synthetic", help="Declare that none of your own people is real.")
    ] = False,
    profile: Annotated[
        Literal["quick", "full"], typer.Option(help="Under which the references are scored.")
    ] = "full",
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="List the files and send nothing.")
    ] = False,
) -> None:
    """Upload a release to the Hub under one tag. An interrupted upload resumes."""
    from lacuna_eval.integrations.hub import publish as hub
    from lacuna_eval.release.opening import Release

    opened = Release(release)
    destination = hub.destination(opened, to, tag, synthetic)
    if dry_run:
        print(*hub.planned(opened, destination), sep="\n")
        return
    hub.publish(opened, destination, private, profile)
    print(f"release {opened.manifest.id}: {destination}")
