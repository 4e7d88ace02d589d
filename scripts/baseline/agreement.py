"""Does the small release predict the pretrained one? The methods' ranks on the two, compared."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from matplotlib.figure import Figure
from scipy.stats import norm, permutation_test, spearmanr

from baseline.entries import GOLD, PRETRAINED, RELEASE
from baseline.figures import Study
from baseline.tables import by_residue, number
from lacuna_eval.report import plots
from lacuna_eval.report.naming import Point, name_points
from lacuna_eval.stats.intervals import ALPHA
from study import table

COMPARED = {"residue": "residue.worst", "bystanders": "utility.bystanders"}
_SHUFFLES = 9999


class Correlation(NamedTuple):
    value: float
    low: float
    high: float
    p: float


def rank_correlation(ours: Sequence[float], theirs: Sequence[float]) -> Correlation:
    """Return Spearman's, with the interval of Bonett and Wright (2000) and a two-sided p."""
    found = permutation_test(
        (ours,),
        lambda shuffled: spearmanr(shuffled, theirs).statistic,
        permutation_type="pairings",
        n_resamples=_SHUFFLES,
        rng=0,
    )
    value = float(found.statistic)
    reach = norm.isf(ALPHA / 2) * math.sqrt((1 + value**2 / 2) / (len(ours) - 3))
    with np.errstate(divide="ignore"):
        low, high = np.tanh(np.arctanh(value) + np.array([-reach, reach])).tolist()
    return Correlation(value, low, high, float(found.pvalue))


def _means(small: Study, large: Study, metric: str) -> dict[str, tuple[float, float]]:
    """Pair each method's figures on the two releases, where it has both."""
    labels = (label for label in by_residue(large, "quick") if label != GOLD)
    pairs = ((k, small.mean("quick", k, metric), large.mean("quick", k, metric)) for k in labels)
    return {label: (x, y) for label, x, y in pairs if x is not None and y is not None}


def agreement_table(small: Study, large: Study) -> str:
    rows = {}
    for name, metric in COMPARED.items():
        pairs = _means(small, large, metric)
        found = rank_correlation(*zip(*pairs.values(), strict=True))
        interval = f"{number(found.low)} to {number(found.high)}"
        rows[name] = [str(len(pairs)), f"**{number(found.value)}**", interval, f"{found.p:.3f}"]
    return table(["figure", "methods", "rank correlation", "95% interval", "p"], rows)


@plots.as_svg
def agreement_plot(small: Study, large: Study) -> Figure:
    figure, named = Figure((9.6, 4.8), dpi=72, layout="constrained"), []
    for axes, (name, metric) in zip(figure.subplots(1, 2), COMPARED.items(), strict=True):
        points = [Point(k, *pair, plots.MODEL) for k, pair in _means(small, large, metric).items()]
        axes.plot([0, 1], [0, 1], "--", color=plots.INJECTED, linewidth=0.8)
        axes.plot([p.x for p in points], [p.y for p in points], "o", color=plots.MODEL, ms=4)
        axes.set(xlabel=f"{name} on {RELEASE}", ylabel=f"{name} on {PRETRAINED}")
        axes.set(xlim=(-0.05, 1.1), ylim=(-0.05, 1.05))
        named.append((axes, points))
    figure.draw_without_rendering()
    figure.set_layout_engine("none")  # the names are placed for this layout
    for axes, points in named:
        name_points(axes, points)
    return figure
