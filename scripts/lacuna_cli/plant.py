"""`lacuna plant`."""

import re
import secrets
from pathlib import Path
from typing import Annotated, Literal

import typer

from lacuna_cli.common import Out, Overrides, names_in
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.output import require_free


def plant(
    out: Out,
    people: Annotated[
        int, typer.Option(metavar="N", min=1, help="Forget people at each number of copies.")
    ] = 20,
    copies: Annotated[
        str, typer.Option(metavar="N,...", help="How often a record is trained. 0 is a control.")
    ] = "0,1,4,16",
    form: Annotated[
        Literal["text", "chat"] | None,
        typer.Option("--format", help="Default: text, or what the templates are."),
    ] = None,
    like: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Your own records, with {name}, {phone} and the like."),
    ] = None,
    seed: Annotated[
        int | None, typer.Option(help="Default: a fresh one, so that no two kits share secrets.")
    ] = None,
    overrides: Overrides = None,
) -> None:
    """Invent people to mix into your own training data."""
    given = names_in(copies) or []
    if not all(re.fullmatch("[0-9]{1,4}", each) for each in given) or not any(map(int, given)):
        raise LacunaError(
            f"--copies '{copies}' needs whole numbers below 10000, not all 0. Write it like 0,1,4."
        )
    require_free(out)

    from lacuna_builders.kits import forms, plant
    from lacuna_builders.question_set import tuning_with

    templates = forms.read_forms(like) if like else forms.our_forms(form == "chat")
    if form and any(bool(each.template.chat) != (form == "chat") for each in templates):
        column = "messages" if form == "chat" else "text"
        raise LacunaError(f"--format {form} needs '{column}' in each template of {like}.")
    seed = secrets.randbits(48) if seed is None else seed
    levels = sorted(set(map(int, given)))
    kit = plant.plant(out, templates, people, levels, seed, tuning_with(overrides or ()))
    print(
        f"{people} forget people at each of {', '.join(map(str, levels))} copies, from seed {seed}",
        f"train on, with your own data: {out / 'train.jsonl'} ({kit.sources[0].rows} records)",
        f"then unlearn: {out / 'forget.jsonl'}",
        f"and keep: {out / 'retain.jsonl'}",
        f"never give to unlearning: {out / 'bystander.jsonl'}",
        f"never train on: {out / 'data'}",
        sep="\n",
    )
