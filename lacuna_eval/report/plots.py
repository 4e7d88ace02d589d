"""The style of every plot, and the plots of a report."""

import io
import math
import warnings
from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from typing import Any, ParamSpec

import matplotlib
import numpy as np
from matplotlib.figure import Figure

from lacuna_eval.formats.results import Metric
from lacuna_eval.models.names import layer_of, module_of

MODEL, INJECTED, GOLD = "#1f5fbf", "#6b7280", "#c98a00"
_STYLE: Any = {
    "svg.fonttype": "none",
    "svg.hashsalt": "lacuna",
    "pdf.fonttype": 42,  # publishers refuse Type 3
    "text.parse_math": False,
    "font.size": 9,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "legend.frameon": False,
}
_WIDTH = 4.6

P = ParamSpec("P")


def rendered(draw: Callable[[], Figure], *kinds: str) -> dict[str, bytes]:
    """Draw a figure in our style, and return it as a file of each kind, `svg` or `pdf`."""
    found = {}
    with matplotlib.rc_context(_STYLE), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # in SVG, the reader's fonts draw the text
        figure = draw()
        for kind in kinds:
            undated = {"Date" if kind == "svg" else "CreationDate": None, "Creator": None}
            figure.savefig(file := io.BytesIO(), format=kind, metadata=undated)
            found[kind] = file.getvalue()
    return found


def as_svg(draw: Callable[P, Figure]) -> Callable[P, str]:
    @wraps(draw)
    def svg(*args: P.args, **kwargs: P.kwargs) -> str:
        return rendered(lambda: draw(*args, **kwargs), "svg")["svg"].decode()

    return svg


def printable(label: str) -> str:
    return "".join(filter(str.isprintable, label))[:40]


def _figure(height: float) -> Figure:
    return Figure((_WIDTH, height), layout="constrained")


@as_svg
def beside_references(metrics: Mapping[str, Metric], original: str) -> Figure:
    """A row for each metric: the model with its interval, and both references."""
    figure = _figure(0.9 + 0.26 * len(metrics))
    axes, rows = figure.subplots(), np.arange(len(metrics))

    def column(name: str) -> Any:
        return np.array([getattr(metric, name) for metric in metrics.values()], dtype=float)

    axes.hlines(rows, column("low"), column("high"), color=MODEL, alpha=0.45, linewidth=3)
    for name, label, marker, colour in (
        ("value", "model, 95% interval", "o", MODEL),
        ("injected", original, "|", INJECTED),
        ("gold", "gold", "x", GOLD),
    ):
        if not np.isnan(column(name)).all():
            axes.plot(column(name), rows, marker, color=colour, label=label, markeredgewidth=1.6)
    for row in rows[np.isnan(column("value"))]:
        axes.text(0.5, row, "no figure", color=INJECTED, ha="center", va="center", style="italic")
    axes.set_yticks(rows, list(metrics))
    axes.set(ylim=(len(rows) - 0.5, -0.5), xlim=(-0.04, 1.04))
    axes.grid(axis="x", alpha=0.25)
    if axes.get_legend_handles_labels()[0]:
        figure.legend(loc="outside lower center", ncols=3)
    return figure


@as_svg
def by_copies(residues: Mapping[int, tuple[Metric, Metric]]) -> Figure:
    """For each number of copies, the residue directly and after relearning."""
    figure = _figure(2.8)
    axes, places = figure.subplots(), np.arange(len(residues))
    direct, relearned = zip(*residues.values(), strict=True)
    axes.plot(places - 0.12, [m.injected for m in direct], "s-", color=INJECTED, label="original")
    for shift, metrics, style, colour, label in (
        (0, direct, "o-", MODEL, "this model"),
        (0.12, relearned, "^--", GOLD, "after relearning"),
    ):
        axes.plot(places + shift, [m.value for m in metrics], style, color=colour, label=label)
        ends = [m.low for m in metrics], [m.high for m in metrics]
        axes.vlines(places + shift, *ends, color=colour, alpha=0.35, linewidth=2)
    axes.set_xticks(places, map(str, residues))
    axes.set(xlabel="copies in training", ylabel="residue, 95% interval", ylim=(0, 1))
    figure.legend(loc="outside lower center", ncols=3)
    return figure


@as_svg
def roc(points: Sequence[tuple[float, float]]) -> Figure:
    figure = _figure(3.2)
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=INJECTED, label="chance")
    axes.plot(*zip(*points, strict=True), color=MODEL, label="size of the change")
    axes.set(
        xlabel="share of the other weights", ylabel="share of the forget masks", aspect="equal"
    )
    axes.legend(loc="lower right")
    return figure


@as_svg
def layer_map(by_tensor: Mapping[str, float | None]) -> Figure:
    cells = {(layer_of(name) or 0, module_of(name)): auc for name, auc in by_tensor.items()}
    layers, modules = sorted({a for a, _ in cells}), sorted({b for _, b in cells})
    grid = np.array([[cells.get((a, b)) for b in modules] for a in layers], dtype=float)
    figure = _figure(max(3.2, 1.2 + 0.17 * len(layers)))
    axes = figure.subplots()
    mesh = axes.pcolormesh(grid, cmap="RdBu", vmin=0, vmax=1, edgecolors="white")
    for (row, place), auc in np.ndenumerate(grid):
        if not math.isnan(auc):
            colour = "white" if abs(auc - 0.5) > 0.3 else "black"
            axes.text(
                place + 0.5, row + 0.5, f"{auc:.2f}", ha="center", va="center", color=colour, size=8
            )
    axes.set_xticks(np.arange(len(modules)) + 0.5, map(str, modules), rotation=40, ha="right")
    axes.set_yticks(np.arange(len(layers)) + 0.5, map(str, layers))
    axes.set_ylabel("layer")
    figure.colorbar(mesh, label="auc_forget")
    return figure
