"""Results and certificates as tables for a terminal."""

from collections import defaultdict
from collections.abc import Mapping, Sequence

from rich import box
from rich.console import Console
from rich.table import Table

from lacuna_eval.benchmarks import presentation_of
from lacuna_eval.formats.manifest import Certificate
from lacuna_eval.formats.results import Metric, RequestInfo, Results
from lacuna_eval.formats.tuning import TuningRecord
from lacuna_eval.report.headlines import cost_of, headlines, meaning


def print_results(results: Results, details: bool = False) -> None:
    """Print the verdict and the few figures behind it, or with `details` every one."""
    out, verdict = console(), results.verdict
    out.print(f"verdict: {verdict.knowledge}, utility {verdict.utility or 'not measured'}")
    lines = [meaning(results), verdict.summary, *verdict.damage]
    lines += [verdict.utility_reason] if verdict.utility_reason else []
    if results.request:
        lines += _of_requesters(results.request)
    if details:
        lines += [f"- {each.text} [needs {each.needs}]" for each in verdict.evidence]
    if verdict.detection_limit is not None and not (verdict.evidence or results.request):
        lines += [f"A residue below {verdict.detection_limit:.2f} could have gone unseen."]
    if verdict.could_not_tell:
        lines += [f"These attacks could not tell: {', '.join(verdict.could_not_tell)}."]
    for line in lines:
        out.print(f"  {line}", soft_wrap=True)
    out.print()

    has_gold = presentation_of(results).has_gold
    key = [row for row in headlines(results) if row[1].is_key and row[2].value is not None]
    if details or not key:
        references = ["injected", "gold"] if has_gold else ["original"]
        print_metrics(results.metrics, results.model.label, references)
    else:
        table = new_table("", "better", "now", "before", *["gold"] * has_gold)
        for name, label, metric in key:
            values = (metric.value, metric.injected, metric.gold)[: 2 + has_gold]
            table.add_row(label.text, label.better, *(figure(name, each) for each in values))
        out.print(table)
        out.print()
        _print_notes({name: metric for name, _, metric in key})
    if results.model.method:
        out.print(f"cost: {cost_of(results.model.method)}")


def _of_requesters(request: RequestInfo) -> list[str]:
    ids = defaultdict(list)
    for each in request.people:
        if each.status in ("found", "untested"):
            ids[each.status, each.reason].append(each.id)
    listed = (f"{status}: {', '.join(each)}. {why or ''}" for (status, why), each in ids.items())
    return [f"requesters: {request.counted()}", *map(str.strip, listed)]


def print_metrics(metrics: Mapping[str, Metric], label: str, references: Sequence[str]) -> None:
    """Print every defined metric of one model, beside the references."""
    table = new_table("metric", label, "95% interval", "lenient", *references, "n", "p")
    previous, undefined = "", defaultdict(list)
    for name, metric in metrics.items():
        if name.startswith("mentioned."):  # these are the column `lenient`
            continue
        if metric.reason:
            undefined[metric.reason].append(name)
            continue
        if previous != (previous := name.rpartition(".")[0]):
            table.add_section()
        lenient = metrics.get("mentioned." + name.removeprefix("accuracy."))
        table.add_row(
            name,
            figure(name, metric.value),
            f"{figure(name, metric.low)} to {figure(name, metric.high)}",
            figure(name, lenient.value) if lenient else "",
            *(figure(name, value) for value in (metric.injected, metric.gold)[: len(references)]),
            str(metric.n),
            "" if metric.p is None else _p_value(metric.p),
        )
    out = console()
    out.print(table)
    for reason, names in undefined.items():
        out.print(f"undefined: {abridged(names)}. {reason}", soft_wrap=True)
    _print_notes(metrics)


def _print_notes(metrics: Mapping[str, Metric]) -> None:
    for note in dict.fromkeys(metric.note for metric in metrics.values() if metric.note):
        names = [name for name, metric in metrics.items() if metric.note == note]
        console().print(f"note on {abridged(names)}: {note}", soft_wrap=True)


def abridged(names: Sequence[str]) -> str:
    """Join names, as `leak.focus.{sh,mh}` where they differ in their last part."""
    ends = defaultdict(list)
    for name in names:
        start, dot, end = name.rpartition(".")
        ends[start + dot].append(end)
    return ", ".join(
        start + (f"{{{','.join(parts)}}}" if start and len(parts) > 1 else ", ".join(parts))
        for start, parts in ends.items()
    )


def print_trials(record: TuningRecord) -> None:
    """Print a search's trials, with the best last, next to what is printed after it."""
    measured = list(record.best.validation)
    headers = [name.replace(".", ".\n") for name in measured]
    table = new_table("trial", *record.search.ranges, *headers, "merit")
    for number, trial in sorted(enumerate(record.trials, 1), key=lambda each: each[1].merit):
        table.add_row(
            str(number),
            *(f"{trial.setting[key]:.3g}" for key in record.search.ranges),
            *(figure(name, trial.validation.get(name)) for name in measured),
            "failed" if trial.error else figure("", trial.merit),
        )
    console().print(table)


def print_certificate(certificate: Certificate) -> None:
    table = new_table("measured", "value", "must be", "")
    for check in certificate.checks:
        value = f"{check.value:.0f}" if check.value.is_integer() else f"{check.value:.3f}"
        outcome = "ok" if check.passed else "FAILED"
        table.add_row(check.name, value, f"{check.must_be} {check.mark:g}", outcome)
    out = console()
    out.print(table)
    out.print(f"certificate: {'passed' if certificate.passed else 'FAILED'}")
    for advice in dict.fromkeys(check.advice for check in certificate.checks if check.advice):
        out.print(f"  {advice}", soft_wrap=True)
    if certificate.note:
        out.print(f"  {certificate.note}", soft_wrap=True)


def console() -> Console:
    """Make a console that takes labels as text, and is too wide to cut a figure short."""
    return Console(markup=False, highlight=False, emoji=False, width=200)


def new_table(first: str, *others: str) -> Table:
    table = Table(first, box=box.HORIZONTALS, show_edge=False, pad_edge=False)
    for header in others:
        table.add_column(header, justify="right")
    return table


def figure(name: str, value: float | None) -> str:
    if value is None:
        return "-"
    if name.startswith("people_"):
        return f"{value:.0f}"
    return f"{value:.3f}" if abs(value) < 1000 else f"{value:.1e}"


def _p_value(p: float) -> str:
    return "<0.001" if p < 0.001 else f"{p:.3f}"
