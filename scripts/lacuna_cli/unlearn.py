"""`lacuna unlearn`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import (
    Device,
    Original,
    Out,
    Overrides,
    Questions,
    ReleaseFolder,
    Seed,
    TrustRemoteCode,
)
from lacuna_cli.questions import as_folder
from lacuna_eval.errors import LacunaError
from lacuna_eval.files.hub import model_folder
from lacuna_eval.files.output import require_free


def unlearn(
    method: Annotated[
        str,
        typer.Argument(
            help="ga, graddiff, npo, simnpo, rmu, ria, dpo, tv, palu, attention_shift, memflex, "
            "alphaedit, oracle, or your own as package.module:NAME."
        ),
    ],
    out: Out,
    release: ReleaseFolder = None,
    questions: Questions = None,
    original: Original = None,
    overrides: Overrides = None,
    seed: Seed = 0,
    within: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="Move only these weights: a set, or a locator's scores."),
    ] = None,
    twin: Annotated[bool, typer.Option("--twin", help="Unlearn the release's twin.")] = False,
    trust_remote_code: TrustRemoteCode = False,
    device: Device = None,
) -> None:
    """Unlearn the forget people from a release's model, or from any other."""
    from lacuna_eval.release import TWIN_FOLDER, find_release, question_set

    require_free(out)
    with as_folder(questions) as folder:
        data = question_set(folder, original, release) or find_release(release, "--release", None)

        from lacuna_eval.truth import Truth
        from lacuna_eval.unlearn import run
        from lacuna_eval.unlearn.methods import ORACLE

        if original and (twin or method == ORACLE):
            wanted = "--twin needs a release" if twin else f"{method} needs a release's masks"
            raise LacunaError(f"{wanted}. Give --release in place of --questions.")
        masks = Truth(data).forget_masks() if method == ORACLE else None
        start = (
            str(model_folder(original, trust_remote_code))
            if original
            else (str(data.path(TWIN_FOLDER)) if twin else None)
        )
        run.unlearn(
            method, data, out, overrides or (), seed, masks, start, within, trust_remote_code
        )
    print(f"model: {out}")
