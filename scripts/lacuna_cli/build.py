"""`lacuna build`."""

from pathlib import Path
from typing import Annotated

import typer
import yaml

from lacuna_cli.common import AllowRemote, Device, Out, Overrides, RecipeName, exit_by_certificate
from lacuna_eval.io.output import require_free


def build(
    recipe: RecipeName,
    out: Out,
    overrides: Overrides = None,
    people: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own people: a `name` column, and any others."),
    ] = None,
    facts: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Public facts about their values.")
    ] = None,
    allow_remote: AllowRemote = False,
    data_only: Annotated[bool, typer.Option("--data-only", help="Write data/ alone.")] = False,
    dry_run: Annotated[
        bool, typer.Option("--dry-run", help="Print the recipe and what it needs. Write nothing.")
    ] = False,
    gpus: Annotated[int, typer.Option(min=2, help="For --dry-run: how many GPUs there are.")] = 8,
    pilot: Annotated[
        bool, typer.Option("--pilot", help="Stop after the first group, and measure it.")
    ] = False,
    device: Device = None,
) -> None:
    """Build a release and measure its certificate. An interrupted build resumes."""
    from lacuna_builders.recipe import load_recipe

    resolved = load_recipe(recipe, overrides or ())
    require_free(out)

    from lacuna_builders import build as builder
    from lacuna_builders import plan

    supplied = plan.read_supplied_people(people, facts)
    if dry_run:
        from lacuna_builders.estimate import Estimate

        # Rewriting would call a model, and changes no size.
        plain = resolved.corpus.model_copy(update={"rewriter": None})
        estimate = Estimate.of(
            plan.make_plan(resolved.model_copy(update={"corpus": plain}), supplied)
        )
        print(*(f"# {line}" for line in estimate.lines(gpus)), sep="\n")
        print(
            yaml.safe_dump(plan.sized_for(resolved, supplied).model_dump(), sort_keys=False), end=""
        )
        return
    planned = plan.make_plan(resolved, supplied, allow_remote)
    if supplied:
        print(*plan.supported_structures(planned.tables), sep="\n", flush=True)
    if pilot and not data_only:
        foreseen = builder.pilot(planned, out)
        print("The same command without --pilot resumes from here.")
        exit_by_certificate(foreseen)
    manifest = (builder.build_data if data_only else builder.build)(planned, out)
    print(f"release {manifest.id}: {out}")
    if manifest.certificate:
        exit_by_certificate(manifest.certificate)
