"""The table and the plot of each study: requests one after another, and a pretrained base."""

from collections.abc import Sequence

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.stats import permutation_test, spearmanr

from baseline.entries import GOLD, RELEASE
from baseline.figures import Scored, Study
from baseline.requests import AT_ONCE, CASES, FIRST_GROUP, IN_A_ROW, Case
from baseline.tables import by_residue, number, verdicts, with_interval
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


def on_both(small: Study, large: Study) -> list[str]:
    return [k for k in by_residue(small, "quick") if k != GOLD and large.under("quick", k)]


def rank_correlation(ours: Sequence[float], theirs: Sequence[float]) -> tuple[float, float]:
    """Spearman's, and its two-sided p over every order of the methods."""
    found = permutation_test(
        (ours,),
        lambda shuffled: spearmanr(shuffled, theirs).statistic,
        permutation_type="pairings",
        n_resamples=np.inf,
    )
    return float(found.statistic), float(found.pvalue)


def pretrained_table(small: Study, large: Study) -> str:
    labels, rows = on_both(small, large), {}
    for label in (*labels, GOLD):
        (run,) = large.under("quick", label)
        rows[f"`{label}`"] = [
            f"{run.settings['learning_rate']:.2g}" if run.settings else "",
            number(small.mean("quick", label, _RESIDUE)),
            *(with_interval(run, metric) for metric in (_RESIDUE, _ANSWERS, _RETAIN)),
            verdicts([run]).removeprefix("1 "),
        ]
    means = ([each.mean("quick", k, _RESIDUE) or 0 for k in labels] for each in (small, large))
    rho, p = rank_correlation(*means)
    header = [
        "method",
        "rate",
        f"residue on `{RELEASE}`",
        "residue",
        "answers",
        "retain",
        "verdict",
    ]
    said = (
        f"The rank correlation of residue is **{rho:.2f}** over {len(labels)} methods (p {p:.3f})."
    )
    return f"{table(header, rows)}\n\n{said}"


@plots.as_svg
def pretrained_plot(small: Study, large: Study) -> Figure:
    figure = Figure((5.6, 4.2), layout="constrained")
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], "--", color=plots.INJECTED, linewidth=0.8)
    for place, label in enumerate(on_both(small, large)):
        x, y = (each.mean("quick", label, _RESIDUE) or 0 for each in (small, large))
        across, up = (np.mean(_ends(s.under("quick", label), _RESIDUE), 1) for s in (small, large))
        axes.plot(x, y, "o", color=f"C{place}", label=label)
        axes.plot(across, [y, y], [x, x], up, color=f"C{place}", alpha=0.4)
    axes.set(
        xlabel=f"residue on {RELEASE}", ylabel="residue on the pretrained base", aspect="equal"
    )
    figure.legend(loc="outside right center")
    return figure
