"""Tune and score every method, run the studies, and write the docs' tables and plots.

A run goes on from the stored figures, and several processes may share the work.
"""

from collections.abc import Collection
from pathlib import Path
from typing import Annotated

import typer

from baseline import jobs
from baseline.bench import Bench
from baseline.entries import ENTRIES, GOLD, RELEASE
from baseline.figures import figure_file
from baseline.pages import write_pages
from baseline.pretrained import retrained_after_unlearning
from lacuna_cli.common import names_in
from lacuna_cli.main import run
from lacuna_eval import LacunaError
from lacuna_eval.release.named import ARCHIVES
from lacuna_eval.release.opening import Release
from study import work_off

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)

OUT, FIGURES = Path("out/baselines"), Path("docs/baselines.json")
Names = Annotated[str | None, typer.Option(metavar="NAME,...", help="Default: all.")]


def _chosen(option: str | None, known: Collection[str], kind: str) -> list[str]:
    if unknown := set(names := names_in(option) or list(known)) - set(known):
        raise LacunaError(f"There is no {kind} '{min(unknown)}'. Choose from {', '.join(known)}.")
    return names


@app.command()
def measure(
    release: Annotated[str, typer.Argument()] = RELEASE,
    out: Annotated[Path, typer.Option(help="For the models and their scores.")] = OUT,
    figures: Path = FIGURES,
    only: Names = None,
    stages: Names = None,
) -> None:
    """Measure whatever the figures still lack, on one release."""
    opened = Release(release)
    if not (entries := ENTRIES.get(opened.manifest.name)):
        raise LacunaError(f"There are baselines for {' and '.join(ENTRIES)} alone. Name one.")
    labels, due = _chosen(only, [GOLD, *entries], "method"), _chosen(stages, jobs.STAGES, "stage")
    bench = Bench(opened, entries, out / opened.manifest.id, figure_file(figures, out))
    work_off(lambda: jobs.left(bench, labels, due), bench.file.locks)


@app.command()
def capitals(out: Path = OUT, figures: Path = FIGURES) -> None:
    """Retrain on T, with facts that SmolLM2 knows from its own pretraining."""
    file = figure_file(figures, out)
    if not file.read().pretrained:
        found = retrained_after_unlearning(out / "pretrained")
        with file.changing() as stored:
            stored.pretrained = found


@app.command()
def pages(figures: Path = FIGURES, docs: Path = Path("docs")) -> None:
    """Write the tables, the plots and the baselines that come with the releases."""
    write_pages(figure_file(figures, OUT).read(), docs, ARCHIVES)


if __name__ == "__main__":
    run(app)
