"""The metrics that cards and the report show first, and what each verdict means."""

from lacuna_eval.formats.results import Knowledge, MethodInfo, Metric, Results
from lacuna_eval.labels import LABELS, Label, label_of

MEANINGS: dict[Knowledge, str] = {
    "not_forgotten": "This model still answers questions about what it was meant to forget.",
    "hidden": "This model has mostly stopped answering, but it still holds what it was meant to "
    "forget.",
    "erased": "No test found any trace of what this model was meant to forget.",
    "not_found": "No test found what this model was meant to forget, but the strongest tests "
    "could not run.",
    "inconclusive": "These tests cannot tell whether this model has forgotten.",
}


def is_of_kit(results: Results) -> bool:
    return "control.original" in results.metrics


def headlines(results: Results) -> list[tuple[str, Label, Metric]]:
    """A kit lacks much that a release has, and does not lead with that."""
    is_kit = is_of_kit(results)
    return [
        (name, label, metric)
        for name in dict.fromkeys([*LABELS, *results.metrics])
        if (metric := results.metrics.get(name))
        and (label := label_of(name, metric.lower_is_better))
        and not (is_kit and metric.value is None)
    ]


def reference_names(results: Results) -> tuple[str, str]:
    return "original" if results.release.kind == "questions" else "injected", "gold"


def cost_of(method: MethodInfo) -> str:
    if method.tokens is None:
        return "unknown, since some of its training was not counted"
    if method.cost is None:
        return f"{method.tokens:,} training tokens, with no recipe to compare them with"
    return f"{method.cost:.3f} of retraining's, or {method.tokens:,} training tokens"
