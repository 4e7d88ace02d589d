"""`lacuna tune`."""

from typing import Annotated

import typer

from lacuna_cli.common import Device, MethodName, Out, ReleaseFolder, Seed
from lacuna_eval.io.output import require_free


def tune(
    method: MethodName,
    out: Out,
    release: ReleaseFolder = None,
    trials: Annotated[int, typer.Option(metavar="N", min=1, help="Settings to try.")] = 16,
    fixed: Annotated[
        list[str] | None,
        typer.Option("--set", metavar="KEY=VALUE", help="Hold one setting. May be repeated."),
    ] = None,
    searched: Annotated[
        list[str] | None,
        typer.Option(
            "--search", metavar="KEY=LOW:HIGH", help="Search one setting here. May be repeated."
        ),
    ] = None,
    seed: Seed = 0,
    device: Device = None,
) -> None:
    """Search a method's settings on `validation`, and save the best model."""
    from lacuna_eval.release.opening import find_release

    require_free(out)
    found = find_release(release, "--release", None)

    from lacuna_eval.evaluation.truth import Truth
    from lacuna_eval.formats.settings import as_overrides
    from lacuna_eval.report.table import print_trials
    from lacuna_eval.tuning.search import Tuner
    from lacuna_eval.tuning.space import plan
    from lacuna_eval.unlearn.methods import ORACLE

    search = plan(method, found, fixed or (), searched or (), seed)
    masks = Truth(found).forget_masks() if method == ORACLE else None
    record = Tuner(found, search, masks).tune(trials, out)
    print_trials(record)
    print(
        "best:", *(f"--set {each}" for each in [*(fixed or ()), *as_overrides(record.best.setting)])
    )
    print(f"model: {out}")
