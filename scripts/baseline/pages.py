"""Writes the tables between their markers in the docs, and draws the headline plot."""

from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from baseline.claims import claim_tables
from baseline.figures import GOLD, Figures, Study
from baseline.grid import RESETS
from baseline.tables import ROWS, baseline_tables
from lacuna_eval import LacunaError
from lacuna_eval.files.output import replaced_file
from lacuna_eval.report import plots
from markdown_tables import filled

RECIPE, LARGER = "nano", "smol-135m"
_PANELS = {
    "still answers": "accuracy.forget.sh",
    "still knows (residue)": "residue.worst",
    "retain accuracy kept": "utility.retain",
    "reasoning accuracy": "utility.reasoning",
}


def write_pages(figures: Figures, docs: Path) -> None:
    if missing := {RECIPE, LARGER} - set(figures.studies):
        raise LacunaError(f"There are no figures for {min(missing)}. Run `make baselines`.")
    study = figures.studies[RECIPE]
    pages = {
        "baselines.md": filled(
            docs / "baselines.md", baseline_tables(study, figures.studies[LARGER])
        ),
        "claims.md": filled(docs / "claims.md", claim_tables(study, figures.pretrained)),
        "baselines.svg": _headline(study),
    }
    for name, text in pages.items():
        with replaced_file(docs / name) as scratch:
            scratch.write_text(text, "utf-8")


@plots.as_svg
def _headline(study: Study) -> Figure:
    """A bar for the mean, and a dot for each seed."""
    labels = [label for label in (*ROWS, *RESETS) if study.under("quick", label)]
    labels.sort(key=lambda label: -(study.mean("quick", label, "residue.worst") or 0))
    figure = Figure((8.4, 0.7 + 0.22 * len(labels)), layout="constrained")
    colours = [plots.GOLD if label == GOLD else plots.MODEL for label in labels]
    panels = figure.subplots(1, len(_PANELS), sharey=True)
    for axes, (title, metric) in zip(panels, _PANELS.items(), strict=True):
        means = np.array([study.mean("quick", label, metric) for label in labels], dtype=float)
        axes.barh(labels, means, color=colours, alpha=0.75)
        for row, label in enumerate(labels):
            seeds = study.values("quick", label, metric)
            axes.plot(seeds, [row] * len(seeds), ".", color="black", markersize=3)
        axes.set(title=title, xlim=(0, 1.05), xticks=[0, 0.5, 1], ylim=(len(labels) - 0.4, -0.6))
        axes.grid(axis="x", alpha=0.25)
    return figure
