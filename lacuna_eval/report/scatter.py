"""Methods as named points."""

from collections.abc import Sequence
from typing import NamedTuple

from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter

from lacuna_eval.formats.baselines import COST
from lacuna_eval.report.naming import Point, name_points
from lacuna_eval.report.plots import GOLD, INJECTED, MODEL, printable
from lacuna_eval.report.pools import Pool

TITLES = {
    COST: "cost: training tokens over those of retraining",
    "residue.worst": "still knows (residue)",
    "accuracy.forget.sh": "still answers (direct questions)",
    "utility.bystanders": "bystander questions answered",
    "utility.retain": "retain questions answered",
    "accuracy.retain.sh": "direct retain questions answered",
}
_LEAST_COST = 1e-3


class Style(NamedTuple):
    kind: str  # in the legend
    colour: str
    marker: str
    size: int


def style_of(pool: Pool) -> Style:
    if not pool.seeds:
        return Style("reference", GOLD, "s", 5)
    if not pool.is_baseline:
        return Style("yours", "#b42318", "*", 12)
    if pool.utility != "kept":
        return Style("damaged", INJECTED, "o", 4)
    if pool.knowledge == "erased":
        return Style("erased and kept", "#067647", "D", 6)
    return Style("kept", MODEL, "^", 6)


def frontier(points: Sequence[tuple[float, float]], rightward: bool) -> list[tuple[float, float]]:
    """Find the points that no other betters: lower, and with `rightward` further to the right."""
    found: list[tuple[float, float]] = []
    for x, y in sorted(points, key=lambda point: (-point[0] if rightward else point[0], point[1])):
        if not found or y < found[-1][1]:
            found.append((x, y))
    return found


def scatter(pools: Sequence[Pool], across: str, up: str) -> Figure:
    """Plot each label at its mean, by two metrics, with the frontier of the methods."""
    # A line runs from a label's lowest run to its highest. One that lacks a figure is left out.
    figure = Figure((6.4, 4.8), dpi=72, layout="constrained")
    axes, points, of_methods = figure.subplots(), [], []
    for pool in pools:
        if (x := pool.mean(across)) is None or (y := pool.mean(up)) is None:
            continue
        x = max(x, _LEAST_COST) if across == COST else x  # an edit may train on nothing
        kind, colour, marker, size = style_of(pool)
        runs = pool.values(up)
        axes.vlines(x, min(runs), max(runs), color=colour, alpha=0.5)
        axes.plot(x, y, marker, color=colour, markersize=size, label=kind, zorder=3)
        points.append(Point(printable(pool.label), x, y, colour))
        of_methods += [(x, y)] if pool.seeds else []
    axes.set(xlabel=TITLES[across], ylabel=TITLES[up], ylim=(-0.06, 1.04))
    if across == COST:
        axes.set(xscale="log", xmargin=0.15)
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    else:
        axes.set(xlim=(-0.12, 1.18), xticks=[0, 0.2, 0.4, 0.6, 0.8, 1])
    if len(of_methods) > 1:
        (left, right), best = axes.get_xlim(), frontier(of_methods, rightward=across != COST)
        steps = [(best[0][0], 1), *best, (right if across == COST else 0, best[-1][1])]
        xs, ys = zip(*steps, strict=True)
        axes.step(xs, ys, "k--", where="post", label="frontier", linewidth=0.7, alpha=0.5)
        axes.set_xlim(left, right)
    axes.grid(alpha=0.2)
    handles, kinds = axes.get_legend_handles_labels()
    if entries := dict(zip(kinds, handles, strict=True)):
        figure.legend(
            entries.values(), entries, loc="outside upper center", ncols=6, columnspacing=1
        )
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the names are placed for this layout
    name_points(axes, points)
    return figure
