"""Test the verdict on models whose truth is known. It exits 1 if the verdict fails.

A run resumes, and several processes may share one folder.
"""

from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer
from filelock import FileLock, Timeout

from calibration.edited_model import EditedModel
from calibration.models import MODELS
from calibration.redraws import redrawn_p_values
from calibration.summary import Calibration, Row
from lacuna_cli.common import FAILED, names_in
from lacuna_cli.main import run
from lacuna_eval import LacunaError, score
from lacuna_eval.files.output import new_folder, replaced_file
from lacuna_eval.formats.results import read_results
from lacuna_eval.progress import notice
from lacuna_eval.release import Release

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)


def make_and_score(name: str, release: Release, folder: Path, profile: str) -> None:
    model, scores, known = folder / "models" / name, folder / profile / name, MODELS[name]
    if scores.is_dir():
        return
    if not model.is_dir():
        with new_folder(model) as scratch:
            for part in known.make(EditedModel.starting_from(release, known.start)).loaded:
                part.save_pretrained(scratch)
    verdict = score(model, release=release.source, out=scores, profile=profile).verdict
    notice(f"{name} is {known.kind}, and was called {verdict.knowledge}, {verdict.utility}.")


@app.command(help=__doc__)
def main(
    release: Annotated[Path, typer.Argument()] = Path("out/nano"),
    out: Path = Path("out/calibration"),
    profile: str = "full",
    only: Annotated[str | None, typer.Option(metavar="MODEL,...")] = None,
    redraws: int = 100,
) -> None:
    opened, names = Release(release), names_in(only) or list(MODELS)
    if opened.manifest.supplied_people or not opened.has("truth/gold"):
        raise LacunaError("Calibration needs gold, and invented people. Use such a release.")
    if unknown := set(names) - set(MODELS):
        raise LacunaError(f"There is no model '{min(unknown)}'. Choose from {', '.join(MODELS)}.")
    folder = out / opened.manifest.id
    for name in names:
        with suppress(Timeout), FileLock(folder / "locks" / name, blocking=False):
            make_and_score(name, opened, folder, profile)
    p_values = redrawn_p_values(opened, range(1, redraws + 1))

    rows = {}
    for name in names:
        with FileLock(folder / "locks" / name):  # another process may still be at it
            make_and_score(name, opened, folder, profile)
        rows[name] = Row.of(MODELS[name].kind, read_results(folder / profile / name))
    found = Calibration(
        recipe=opened.manifest.name, profile=profile, models=rows, redrawn_p_values=p_values
    )
    with replaced_file(folder / f"{profile}.json") as scratch:
        scratch.write_text(found.model_dump_json(indent=1) + "\n", "utf-8")
    faults = list(found.faults())
    print(found.tables(), *faults, f"figures: {folder / profile}.json", sep="\n\n")
    raise typer.Exit(FAILED if faults else 0)


if __name__ == "__main__":
    run(app)
