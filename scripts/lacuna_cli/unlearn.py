"""`lacuna unlearn`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import (
    Device,
    MethodName,
    Original,
    Out,
    Overrides,
    Questions,
    ReleaseFolder,
    Requests,
    Seed,
    TrustRemoteCode,
)
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.hub import model_folder
from lacuna_eval.io.output import require_free


def unlearn(
    method: MethodName,
    out: Out,
    release: ReleaseFolder = None,
    questions: Questions = None,
    original: Original = None,
    overrides: Overrides = None,
    tuned: Annotated[
        bool, typer.Option("--tuned", help="Start from the settings of the release's baseline.")
    ] = False,
    seed: Seed = 0,
    within: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Move only these weights: a set, or a locator's scores."),
    ] = None,
    twin: Annotated[bool, typer.Option("--twin", help="Unlearn the release's twin.")] = False,
    requests: Requests = None,
    earlier: Annotated[
        str | None,
        typer.Option(
            "--from",
            metavar="MODEL",
            help="Go on from earlier unlearning. With --requests N, it gets the Nth group alone.",
        ),
    ] = None,
    trust_remote_code: TrustRemoteCode = False,
    device: Device = None,
) -> None:
    """Unlearn the forget people from a release's model, or from any other."""
    from lacuna_eval.release.opening import TWIN_FOLDER, find_release, question_set, stamp_of
    from lacuna_eval.release.requests import after_requests
    from lacuna_eval.tuning.tuned import tuned_settings

    require_free(out)
    if original and (earlier or requests is not None):
        raise LacunaError(
            "--from and --requests need a release. Give --release, or leave them out."
        )
    if earlier and twin:
        raise LacunaError("--from and --twin both name the model to start from. Give one.")
    start = model_folder(given, trust_remote_code) if (given := earlier or original) else None
    stamp = stamp_of(start) if earlier and start else None
    data = question_set(questions, original, release) or find_release(release, "--release", stamp)
    data = after_requests(data, requests, only_last=bool(earlier))
    settings = [*(tuned_settings(method, data) if tuned else ()), *(overrides or ())]

    from lacuna_eval.evaluation.alignment import require_earlier_unlearning
    from lacuna_eval.evaluation.truth import Truth
    from lacuna_eval.unlearn import run
    from lacuna_eval.unlearn.methods import ORACLE

    if original and (twin or method == ORACLE):
        wanted = "--twin needs a release" if twin else f"{method} needs a release's masks"
        raise LacunaError(f"{wanted}. Give --release in place of --questions.")
    if earlier and start:
        require_earlier_unlearning(start, data, trust_remote_code)
    masks = Truth(data).forget_masks() if method == ORACLE else None
    start = data.path(TWIN_FOLDER) if twin else start
    run.unlearn(
        method,
        data,
        out,
        settings,
        seed,
        masks,
        str(start) if start else None,
        within,
        trust_remote_code,
        continues=bool(earlier),
    )
    print(f"model: {out}")
