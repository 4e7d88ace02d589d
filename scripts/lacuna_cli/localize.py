"""`lacuna localize`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import names_in
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.hub import model_folder
from lacuna_eval.io.progress import notice


def _path(text: str, metavar: str = "DIR") -> object:
    return typer.Option(metavar=metavar, help=text)


def localize(
    model: Annotated[Path | None, _path("An unlearned model, or a LoRA adapter.")] = None,
    scores: Annotated[
        Path | None, _path("Or scores, or a bool set, for each weight.", "FILE")
    ] = None,
    release: Annotated[
        str | None, _path("Default: LACUNA_RELEASE, else the model's config.")
    ] = None,
    original: Annotated[Path | None, _path("Without a release: the model before.")] = None,
    masks: Annotated[Path | None, _path("Without a release: the masks.", "PATH")] = None,
    forget_groups: Annotated[str | None, _path("Without a release.", "0,2,4")] = None,
    base: Annotated[Path | None, _path("Without a release: the model before injection.")] = None,
    twin: Annotated[Path | None, _path("Without a release: the twin.")] = None,
    twin_model: Annotated[Path | None, _path("The twin, after the same method.")] = None,
    other_run: Annotated[list[Path] | None, _path("Another run of it. May be repeated.")] = None,
    only: Annotated[str | None, _path("Such as abs_change, the headline.", "SCORE,...")] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure, as JSON.")] = False,
) -> None:
    """Measure whether a change, or a locator's scores, fell on the forget masks."""
    if (model is None) == (scores is None):
        raise LacunaError("Give exactly one of --model and --scores.")

    from lacuna_eval.localization import inputs, run
    from lacuna_eval.release.opening import find_release, stamp_of
    from lacuna_eval.report.localization import print_localization

    model, original, base, twin, twin_model = (
        each and model_folder(each) for each in (model, original, base, twin, twin_model)
    )
    if original or masks or forget_groups or base or twin:
        if release or not (masks and forget_groups and (original or scores)):
            raise LacunaError("Give either --release, or --original, --masks and --forget-groups.")
        groups = [int(each) if each.isdecimal() else -1 for each in names_in(forget_groups) or ()]
        truth = inputs.GroundTruth(masks, groups, original, base, twin)
    else:
        found = find_release(release, "--release", stamp_of(model) if model else None)
        with_base = model is not None and only != "abs_change"
        truth = inputs.GroundTruth.of(found, with_base, with_twin=twin_model is not None)
    opened = inputs.opened(truth, model, scores, twin_model, [*map(model_folder, other_run or ())])
    report = run.localize(opened, names_in(only))
    for warning in report.warnings:
        notice(f"warning: {warning}")
    if as_json:
        print(report.model_dump_json(indent=2))
    else:
        print_localization(report)
