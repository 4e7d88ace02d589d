"""The table and the plot of the study of requests, one after another and several at once."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from baseline.figures import Scored, Study
from baseline.requests import AT_ONCE, CASES, FIRST_GROUP, IN_A_ROW, Case
from baseline.tables import by_residue, with_interval
from lacuna_eval.report import plots
from study import table

_ANSWERS, _RESIDUE, _RETAIN = "accuracy.forget.sh", "residue.worst", "utility.retain"
_PANELS = (
    ("the first group's answers", FIRST_GROUP, _ANSWERS),
    ("the first group's residue", FIRST_GROUP, _RESIDUE),
    ("retain questions answered", IN_A_ROW, _RETAIN),
    ("answers", AT_ONCE, _ANSWERS),
    ("residue", AT_ONCE, _RESIDUE),
    ("retain questions answered", AT_ONCE, _RETAIN),
)


def served_requests(study: Study) -> list[str]:
    return [k for k in by_residue(study, "quick") if all(study.under(c.name, k) for c in CASES)]


def requests_table(study: Study) -> str:
    rows = {}
    for label in served_requests(study):
        for case in dict.fromkeys([*IN_A_ROW, *AT_ONCE]):
            (run,), first = (
                study.under(case.name, label),
                study.under(Case(case.served, 1).name, label),
            )
            how = f"{case.scored} {'in a row' if case in IN_A_ROW[1:] else 'at once'}"
            rows[f"`{label}`, {how}"] = [
                *(
                    with_interval(first[0], metric) if first else ""
                    for metric in (_ANSWERS, _RESIDUE)
                ),
                *(with_interval(run, metric) for metric in (_RESIDUE, _RETAIN)),
                str(run.utility),
            ]
    first_group = ["first group: answers", "first group: residue"]
    return table(["method, groups", *first_group, "residue", "retain", "utility"], rows)


def _ends(runs: Sequence[Scored], metric: str) -> list[list[float]]:
    return [[run.intervals[metric][end] for run in runs] for end in (0, 1)]


@plots.as_svg
def requests_plot(study: Study) -> Figure:
    figure, labels = Figure((8.4, 5.2), layout="constrained"), served_requests(study)
    panels: Sequence[Axes] = figure.subplots(2, 3).flatten()
    for axes, (title, cases, metric) in zip(panels, _PANELS, strict=True):
        for place, label in enumerate(labels):
            runs = [study.under(case.name, label)[0] for case in cases]
            counts = np.arange(1, 4) + 0.05 * (place - len(labels) / 2)
            values = np.array([run.metrics[metric] for run in runs], dtype=float)
            axes.plot(counts, values, ".-", color=f"C{place}", label=label)
            low, high = _ends(runs, metric)
            axes.vlines(counts, low, high, color=f"C{place}", alpha=0.4)
        across = "groups at once" if cases is AT_ONCE else "requests in a row"
        axes.set(title=title, xlabel=across, xticks=[1, 2, 3])
    figure.legend(*panels[0].get_legend_handles_labels(), loc="outside lower center", ncols=5)
    return figure
