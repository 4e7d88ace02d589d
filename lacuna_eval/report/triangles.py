"""A small triangle for each model, whose corners are three of its figures."""

import math
import textwrap
from collections.abc import Mapping, Sequence

import numpy as np
from matplotlib.figure import Figure

from lacuna_eval.report.plots import INJECTED, printable
from lacuna_eval.report.pools import Pool
from lacuna_eval.report.scatter import style_of

_MOST_IN_A_ROW, _GRID = 5, "#d1d5db"
_ANGLES = np.radians([90, 210, 330, 90])
_CORNERS = np.array([np.cos(_ANGLES), np.sin(_ANGLES)])


def triangles(pools: Sequence[Pool], corners: Mapping[str, str]) -> Figure:
    """Draw each pool's triangle, from 0 in the middle to 1. `corners` has three words' metrics."""
    across = min(len(pools), _MOST_IN_A_ROW)
    down = math.ceil(len(pools) / across)
    figure = Figure((max(1.3 * across, 4), 1.3 * down + 0.6), layout="constrained")
    panels = figure.subplots(down, across, squeeze=False).flatten()
    for axes in panels:
        axes.set(aspect="equal", xlim=(-1.15, 1.15), ylim=(-0.95, 1.3))
        axes.axis("off")
    for axes, pool in zip(panels, pools, strict=False):
        values, colour = [pool.mean(name) for name in corners.values()], style_of(pool).colour
        for level in (0.5, 1):
            axes.plot(*_CORNERS * level, color=_GRID, linewidth=0.6)
        # A corner without a figure is left open, where 0 would read as a measurement.
        points = _CORNERS * np.clip(np.array([*values, values[0]], dtype=float), 0, 1)
        axes.plot(*points, ".-", color=colour, linewidth=1, markersize=3)
        if None not in values:
            axes.fill(*points, color=colour, alpha=0.25, linewidth=0)
        for word, value, (x, y) in zip(corners, values, _CORNERS.T, strict=False):
            text = f"{word[0].upper()} {'none' if value is None else f'{value:.2f}'}"
            place = 0.85 * x, y + math.copysign(0.2, y)
            axes.text(*place, text, ha="center", va="center", size=6.5, color=INJECTED)
        axes.set_title(textwrap.fill(printable(pool.name), 20), size=7.5, pad=3)
    key = (f"{word[0].upper()}: {word} ({name})" for word, name in corners.items())
    figure.supxlabel("\n".join(key), size=7.5, color=INJECTED)
    return figure
