"""Localization as tables for a terminal."""

from lacuna_eval.formats.localization import Aucs, Localization
from lacuna_eval.report.table import console, new_table


def print_localization(report: Localization) -> None:
    """Print every score, and the first one by layer and module. The JSON has all the rest."""
    out = console()
    out.print(f"{report.weights:,} eligible weights, {report.forget_share:.1%} in the forget masks")
    if report.changed_share is not None:
        outside = (
            ""
            if report.outside_share is None
            else f"; {report.outside_share:.1%} of the squared change is on other tensors"
        )
        out.print(f"{report.changed_share:.1%} of them changed, in {report.dtype}{outside}")

    first, headline = next(iter(report.scores.items()), ("", None))
    rows = report.scores | ({"weight_size (blind)": report.blind} if report.blind else {})
    cuts = list(next(iter(rows.values())).at)
    aucs = "auc_forget", "auc_selectivity", "auc_injected", "auc_error"
    table = new_table("score", *aucs, *(f"precision {cut}" for cut in cuts))
    for name, score in rows.items():
        table.add_row(name, *_aucs(score), *(f"{score.at[cut].precision:.3f}" for cut in cuts))
    out.print("", table, "")
    if headline:
        table = new_table(first, *aucs)
        for prefix, groups in (("layer ", headline.by_layer), ("", headline.by_module)):
            table.add_section()
            for name, group in groups.items():
                table.add_row(prefix + name, *_aucs(group))
        out.print(table, "")

    if best := report.best:
        null = _figure(best.auc_shuffled)
        out.print(f"best: {best.score}, {best.auc_forget:.4f}; the best on shuffled masks: {null}")
    if chosen := report.set:
        figures = ", ".join(f"{name} {value:.3f}" for name, value in chosen)
        out.print(f"the {'changed' if report.dtype else 'given'} weights as a set: {figures}")
    for reason in dict.fromkeys(report.left_out.values()):
        names = ", ".join(name for name, why in report.left_out.items() if why == reason)
        out.print(f"left out: {names}. {reason}", soft_wrap=True)


def _aucs(found: Aucs) -> list[str]:
    three = found.auc_forget, found.auc_selectivity, found.auc_injected
    return [*map(_figure, three), f"{found.auc_error:.0e}"]


def _figure(auc: float | None) -> str:
    return "-" if auc is None else f"{auc:.4f}"
