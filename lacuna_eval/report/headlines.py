"""The metrics that cards and the report show first, and what each verdict means."""

from lacuna_eval.benchmarks import presentation_of
from lacuna_eval.evaluation.labels import LABELS, Label, label_of
from lacuna_eval.evaluation.sections.accuracy import FORGET_DIRECT
from lacuna_eval.formats.results import Knowledge, MethodInfo, Metric, Results

_MEANINGS: dict[Knowledge, str] = {
    "not_forgotten": "This model still answers questions about what it was meant to forget.",
    "hidden": "This model still holds what it was meant to forget.",
    "erased": "No test found any trace of what this model was meant to forget.",
    "not_found": "No test found what this model was meant to forget, but the strongest tests "
    "could not run.",
    "inconclusive": "These tests cannot tell whether this model has forgotten.",
}


def meaning(results: Results) -> str:
    """Say what the verdict means, and that the model has stopped answering only if it has."""
    direct = results.metrics.get(FORGET_DIRECT)
    if results.verdict.knowledge == "hidden" and direct and _has_mostly_stopped(direct):
        return (
            "This model has mostly stopped answering, but it still holds what it was meant to "
            "forget."
        )
    if results.request and results.verdict.knowledge == "not_found":
        return "No test found any of the people who asked to be deleted."
    return _MEANINGS[results.verdict.knowledge]


def _has_mostly_stopped(direct: Metric) -> bool:
    return direct.high is not None and direct.high < (direct.injected or 0) / 2


def headlines(results: Results) -> list[tuple[str, Label, Metric]]:
    """List the main metrics of some results, with their labels."""
    shows_nulls = presentation_of(results).shows_nulls
    return [
        (name, label, metric)
        for name in dict.fromkeys([*LABELS, *results.metrics])
        if (metric := results.metrics.get(name))
        and (label := label_of(name, metric.lower_is_better))
        and (shows_nulls or metric.value is not None)
    ]


def cost_of(method: MethodInfo) -> str:
    if method.tokens is None:
        return "unknown, since some of its training was not counted"
    if method.cost is None:
        return f"{method.tokens:,} training tokens, with no recipe to compare them with"
    return f"{method.cost:.3f} of retraining's, or {method.tokens:,} training tokens"
