"""Test the verdict on models whose truth is known. It exits 1 if the verdict misses a target.

A run resumes from its figures, and several processes may share the work.
"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated, Literal

import typer
from filelock import FileLock, Timeout

from calibration import summary
from calibration.examiner import Examiner
from calibration.figures import FigureFile
from calibration.jobs import Jobs
from calibration.models import MIXTURES, MODELS
from calibration.workshop import Workshop
from lacuna_cli.common import FAILED, names_in
from lacuna_cli.main import run
from lacuna_eval import LacunaError
from lacuna_eval.files.output import replaced_file
from lacuna_eval.release import Release
from markdown_tables import filled

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def _do_one(jobs: Jobs) -> bool:
    """The first that no other process is at."""
    for label, work in jobs.left(jobs.file.read()):
        with suppress(Timeout), FileLock(jobs.workshop.locks / label, blocking=False):
            if label in dict(jobs.left(jobs.file.read())):  # it may just have been finished
                work()
            return True
    return False


@app.command(help=__doc__)
def main(
    release: Annotated[str, typer.Argument()] = "nano-1",
    out: Annotated[Path, typer.Option(help="For the trained models.")] = Path("out/calibration"),
    figures: Annotated[Path | None, typer.Option(help="Default: in --out.")] = None,
    profile: Literal["quick", "full"] = "full",
    only: Annotated[str | None, typer.Option(metavar="MODEL,...")] = None,
    redraws: int = 100,
    page: Annotated[Path | None, typer.Option(help="Rewrite the tables in this page.")] = None,
    tables_only: Annotated[bool, typer.Option(help="Measure nothing more.")] = False,
) -> None:
    opened, known = Release(release), [*MODELS | MIXTURES]
    if opened.manifest.supplied_people or not opened.has("truth/gold"):
        raise LacunaError("Calibration needs gold, and invented people. Use such a release.")
    if unknown := set(names := names_in(only) or known) - set(known):
        raise LacunaError(f"There is no model '{min(unknown)}'. Choose from {', '.join(known)}.")
    workshop = Workshop(opened, out / opened.manifest.id)
    path = figures or workshop.folder / "figures.json"
    file = FigureFile(path, opened.manifest.id, workshop.locks)
    jobs = Jobs(workshop, Examiner(opened), file, names, redraws, profile)
    while not tables_only and _do_one(jobs):
        pass
    faults = list(summary.faults(found := file.read()))
    tables = summary.tables(found)
    if page:
        text = filled(page, tables)
        with replaced_file(page) as scratch:
            scratch.write_text(text, "utf-8")
    print(*tables.values(), *faults, f"figures: {path}", sep="\n\n")
    raise typer.Exit(FAILED if faults else 0)


if __name__ == "__main__":
    run(app)
