from itertools import combinations

import numpy as np
import pytest
from matplotlib.text import Text

from lacuna_eval.formats.baselines import Run
from lacuna_eval.release.named import NAMED, baselines_for
from lacuna_eval.report.pools import pooled
from lacuna_eval.report.scatter import frontier, scatter

ACROSS, UP = "utility.bystanders", "residue.worst"


@pytest.mark.parametrize("rightward", [True, False])
def test_the_frontier_has_the_points_that_no_other_betters(rightward):
    points, sign = (
        {tuple(p) for p in np.random.default_rng(0).integers(30, size=(40, 2))},
        2 * rightward - 1,
    )
    best = {
        (x, y) for x, y in points if sum(sign * a >= sign * x and b <= y for a, b in points) == 1
    }
    assert set(frontier(list(points), rightward)) == best and len(best) > 1


def crowded():
    same = {"protocol": "", "settings": None, "knowledge": "hidden", "utility": "damaged"}
    places = np.random.default_rng(0).normal([0.2, 0.6], 0.03, (30, 2)).tolist()
    return [
        Run(label=f"method_{k}", metrics={ACROSS: x, UP: y}, **same)
        for k, (x, y) in enumerate(places)
    ]


def shipped():
    return baselines_for(NAMED["nano-2"].id).most_thorough()


@pytest.mark.parametrize(
    ("runs", "across"), [(crowded, ACROSS), (shipped, ACROSS), (shipped, "cost")]
)
def test_no_name_covers_another_or_a_point(runs, across):
    (axes,) = scatter(pools := pooled(runs(), is_baseline=True), across, UP).axes
    axes.figure.draw_without_rendering()
    names = [Text.get_window_extent(each) for each in axes.texts]
    assert len(names) == len(pools)
    assert not any(one.overlaps(other) for one, other in combinations(names, 2))
    points = axes.transData.transform([each.xy for each in axes.texts])
    assert not any(name.count_contains(points) for name in names)


def test_a_plot_of_nothing_is_empty():
    assert not scatter(pooled(crowded()), "cost", UP).axes[0].texts
