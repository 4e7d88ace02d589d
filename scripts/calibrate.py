"""Test the verdict on models whose truth is known. It exits 1 if the verdict misses a target.

A run resumes from its figures, and several processes may share the work.
"""

from pathlib import Path
from typing import Annotated, Literal

import typer

from calibration import summary
from calibration.examiner import Examiner
from calibration.figures import figure_file
from calibration.jobs import Jobs
from calibration.models import MIXTURES, MODELS
from calibration.workshop import Workshop
from lacuna_cli.common import FAILED, names_in
from lacuna_cli.main import run
from lacuna_eval import LacunaError
from lacuna_eval.io.output import write_text
from lacuna_eval.release.opening import Release
from study import filled, work_off

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


@app.command(help=__doc__)
def main(
    release: Annotated[str, typer.Argument()] = "nano-2",
    out: Annotated[Path, typer.Option(help="For the trained models.")] = Path("out/calibration"),
    figures: Annotated[Path | None, typer.Option(help="Default: in --out.")] = None,
    profile: Literal["quick", "full"] = "full",
    only: Annotated[str | None, typer.Option(metavar="MODEL,...")] = None,
    redraws: int = 100,
    page: Annotated[Path | None, typer.Option(help="Rewrite the tables in this page.")] = None,
    tables_only: Annotated[bool, typer.Option(help="Measure nothing more.")] = False,
) -> None:
    opened, known = Release(release), [*MODELS | MIXTURES]
    if opened.manifest.supplied_people or not opened.manifest.has_gold:
        raise LacunaError("Calibration needs gold, and invented people. Use such a release.")
    if unknown := set(names := names_in(only) or known) - set(known):
        raise LacunaError(f"There is no model '{min(unknown)}'. Choose from {', '.join(known)}.")
    workshop = Workshop(opened, out / opened.manifest.id)
    path = figures or workshop.folder / "figures.json"
    file = figure_file(path, opened.manifest.id, workshop.locks)
    jobs = Jobs(workshop, Examiner(opened), file, names, redraws, profile)
    if not tables_only:
        work_off(jobs.left, workshop.locks)
    faults = list(summary.faults(found := file.read()))
    tables = summary.tables(found)
    if page:
        write_text(page, filled(page, tables))
    print(*tables.values(), *faults, f"figures: {path}", sep="\n\n")
    raise typer.Exit(FAILED if faults else 0)


if __name__ == "__main__":
    run(app)
