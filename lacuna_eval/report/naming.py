"""Writing each point's name near it, so that no name covers another or a point."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.axes import Axes
from matplotlib.font_manager import FontProperties
from matplotlib.textpath import text_to_path

from lacuna_eval.stats.intervals import Floats

_SIZE, _MARKER, _ROUNDS = 7.5, 4.5, 3  # the first two in points
_REACHES = np.array([7.5, 11, 15, 21, 28, 36, 45, 55, 66, 78, 92, 110, 130, 155, 185])
_TURNS = np.radians(np.arange(0, 360, 15))
_OFFSETS = np.concatenate([r * np.stack([np.cos(_TURNS), np.sin(_TURNS)], 1) for r in _REACHES])
_COVERING, _CROSSING = 10_000, 40  # what each costs, in points of distance


class Point(NamedTuple):
    name: str
    x: float
    y: float
    colour: str


def _overlaps(ours: Floats, theirs: Floats) -> Floats:
    """Count, for each of our boxes, those of theirs that it meets. A box is two corners."""
    meets = (ours[:, None, 0] < theirs[None, :, 1]) & (theirs[None, :, 0] < ours[:, None, 1])
    counts: Floats = meets.all(2).sum(1)
    return counts


def name_points(axes: Axes, points: Sequence[Point]) -> None:
    """Give each name, in turn and several times over, the nearest place that is free."""
    places = np.array([axes.transData.transform((each.x, each.y)) for each in points]).reshape(
        -1, 2
    )
    markers = np.stack([places - _MARKER, places + _MARKER], 1)
    boxes, lines = [], []  # for each point, at every offset
    for point, place in zip(points, places, strict=True):
        width, _, _ = text_to_path.get_text_width_height_descent(
            point.name, FontProperties(size=_SIZE), ismath=False
        )
        size = np.array([1.05 * width + 2, _SIZE + 1.5])  # a reader's font may be wider
        corner = place + _OFFSETS - size * np.stack(np.broadcast_arrays(_OFFSETS[:, 0] < 0, 0.5), 1)
        boxes.append(np.stack([corner, corner + size], 1))
        dots = place + _OFFSETS[:, None] * np.linspace(0.1, 0.95, 12)[:, None]
        lines.append(np.stack([dots, dots], 2))

    chosen: dict[int, int] = {}
    for k in list(range(len(points))) * _ROUNDS:
        others = [(other, at) for other, at in chosen.items() if other != k]
        names = np.array([boxes[other][at] for other, at in others]).reshape(-1, 2, 2)
        leaders = np.array([lines[other][at] for other, at in others]).reshape(-1, 2, 2)
        low, high = axes.bbox.get_points()
        outside = ((boxes[k] < low) | (boxes[k] > high)).any((1, 2))
        covered = _overlaps(boxes[k], np.concatenate([markers, names])) + outside
        crossed = _overlaps(lines[k].reshape(-1, 2, 2), names).reshape(len(_OFFSETS), -1).any(1)
        crossings = crossed + np.minimum(_overlaps(boxes[k], leaders), 2)
        costs = _COVERING * covered + _CROSSING * crossings + np.hypot(*_OFFSETS.T)
        chosen[k] = int(costs.argmin())

    for k, (name, x, y, colour) in enumerate(points):
        is_left = (offset := _OFFSETS[chosen[k]])[0] < 0
        line = {"arrowstyle": "-", "color": colour, "lw": 0.4, "shrinkA": 0, "shrinkB": 3}
        axes.annotate(
            name,
            (x, y),
            tuple(offset),
            textcoords="offset points",
            arrowprops=line | {"relpos": (float(is_left), 0.5), "patchA": None},
            ha="right" if is_left else "left",
            va="center",
            size=_SIZE,
            color=colour,
        )
