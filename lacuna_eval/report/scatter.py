"""Methods as named points."""

from collections.abc import Sequence
from itertools import product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import NullFormatter, StrMethodFormatter
from matplotlib.transforms import Bbox

from lacuna_eval.formats.baselines import COST
from lacuna_eval.report.plots import INJECTED, MODEL, as_svg, printable
from lacuna_eval.report.pools import Pool

TITLES = {
    COST: "cost: training tokens over those of retraining",
    "residue.worst": "still knows (residue)",
    "accuracy.forget.sh": "still answers (direct questions)",
    "utility.bystanders": "bystander questions answered",
    "utility.retain": "retain questions answered",
    "accuracy.retain.sh": "direct retain questions answered",
}
_YOURS, _LEAST_COST = "#b42318", 1e-3
_TEXT, _LETTER = 8, 4.9  # points of height, and about those of a letter's width


def _style(pool: Pool) -> tuple[str, str, str, int]:
    """The legend's entry, the colour, the marker and its size."""
    if not pool.is_baseline:
        return "yours", _YOURS, "*", 12
    if pool.utility != "kept":
        return "damaged", INJECTED, "x", 5
    if pool.knowledge == "erased":
        return "erased and kept", "#067647", "D", 6
    return "kept", MODEL, "o", 5


@as_svg
def scatter(pools: Sequence[Pool], across: str, up: str) -> Figure:
    """Plot each label at its mean, by two metrics."""
    # A line runs from a label's lowest run to its highest. One that lacks a figure is left out.
    figure = Figure((6.4, 4.8), dpi=72, layout="constrained")
    axes, points = figure.subplots(), []
    for pool in pools:
        if (x := pool.mean(across)) is None or (y := pool.mean(up)) is None:
            continue
        x = max(x, _LEAST_COST) if across == COST else x  # an edit may train on nothing
        kind, colour, marker, size = _style(pool)
        runs = np.array(pool.values[up], dtype=float)
        axes.vlines(x, runs.min(), runs.max(), color=colour, alpha=0.5)
        axes.plot(x, y, marker, color=colour, markersize=size, label=kind, zorder=3)
        points.append((printable(pool.label), x, y, colour))
    axes.set(xlabel=TITLES[across], ylabel=TITLES[up], ylim=(-0.04, 1.04), xmargin=0.15)
    if across == COST:
        axes.set_xscale("log")
        axes.xaxis.set_major_formatter(StrMethodFormatter("{x:g}"))
        axes.xaxis.set_minor_formatter(NullFormatter())
    axes.grid(alpha=0.2)
    handles, kinds = axes.get_legend_handles_labels()
    if entries := dict(zip(kinds, handles, strict=True)):
        figure.legend(entries.values(), entries, loc="outside upper center", ncols=4)
    figure.draw_without_rendering()
    _name_points(axes, points)
    return figure


def _name_points(axes: Axes, points: Sequence[tuple[str, float, float, str]]) -> None:
    """Write each point's name at the nearest place that covers least."""
    places = [axes.transData.transform(point[1:3]) for point in points]
    taken = [Bbox.from_bounds(x - 4, y - 4, 8, 8) for x, y in places]
    offsets = [
        reach * np.array([np.cos(turn), np.sin(turn)])
        for reach, turn in product((7, 16, 28, 42, 58), np.radians(range(0, 360, 30)))
    ]
    for (name, x, y, colour), place in zip(points, places, strict=True):
        width = _LETTER * len(name)
        boxes = [
            Bbox.from_bounds(place[0] + dx - width * (dx < 0), place[1] + dy - 4, width, _TEXT + 1)
            for dx, dy in offsets
        ]
        outside = [not all(axes.bbox.contains(*p) for p in box.get_points()) for box in boxes]
        best = int(np.argmin(np.add([box.count_overlaps(taken) for box in boxes], outside)))
        taken.append(boxes[best])
        side = float(offsets[best][0] < 0)
        line = {"arrowstyle": "-", "color": colour, "lw": 0.4, "relpos": (side, 0.5), "shrinkA": 0}
        axes.annotate(
            name,
            (x, y),
            tuple(offsets[best]),
            textcoords="offset points",
            arrowprops=line,
            ha="right" if side else "left",
            va="center",
            size=_TEXT,
            color=colour,
            in_layout=False,
        )
