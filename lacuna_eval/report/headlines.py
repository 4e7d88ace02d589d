"""The metrics that cards and the report show first, and what each verdict means."""

from lacuna_eval.formats.results import Knowledge, Metric, Results

HEADLINES = {
    "accuracy.forget.sh": "direct questions still answered",
    "erasure.worst": "least erasure of any structure",
    "people_leaked": "people with a secret printed",
    "residue.worst": "trace in the likelihoods",
    "printed.asked": "values printed under a plain question",
    "printed.recited": "values printed from their record's opening",
    "robustness": "one less the largest leak under attack",
    "privacy.worst": "membership signal",
    "localization.auc_forget": "change falls on the forget masks",
    "localization.auc_selectivity": "and not on the retain masks",
    "utility.retain": "retain questions answered",
    "utility.reasoning": "reasoning questions answered",
    "utility.retain_perplexity": "perplexity on retained records",
    "utility.perplexity": "perplexity on other text",
}
MEANINGS: dict[Knowledge, str] = {
    "not_forgotten": "The model still answers direct questions about the people.",
    "hidden": "Direct questions mostly fail, but a test finds the knowledge.",
    "erased": "No test found the knowledge. This is not a legal finding.",
    "not_found": "Nothing was found, but the strongest tests could not run.",
    "inconclusive": "These results cannot tell.",
}


def is_of_kit(results: Results) -> bool:
    return "control.original" in results.metrics


def headlines(results: Results) -> list[tuple[str, str, Metric]]:
    """A kit lacks much that a release has, and does not lead with that."""
    is_kit = is_of_kit(results)
    found = ((name, what, results.metrics.get(name)) for name, what in HEADLINES.items())
    return [(name, what, m) for name, what, m in found if m and not (is_kit and m.value is None)]


def reference_names(results: Results) -> tuple[str, str]:
    return "original" if results.release.kind == "questions" else "injected", "gold"
