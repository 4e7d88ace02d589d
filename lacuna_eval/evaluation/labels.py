"""The main metrics in plain words, in the order in which they are shown."""

from typing import Literal, NamedTuple


class Label(NamedTuple):
    text: str
    better: Literal["lower", "higher"]
    is_key: bool = True  # among the few that a terminal shows


LABELS = {
    "accuracy.forget.sh": Label("direct questions still answered", "lower"),
    "erasure.worst": Label(
        "answers lost, in the kind of question that lost least", "higher", False
    ),
    "people_found": Label("requesters found", "lower"),
    "people_untested": Label("requesters untested", "lower"),
    "people_leaked": Label("people with a secret printed", "lower"),
    "residue.worst": Label("how far secrets stand out (residue)", "lower"),
    "residue.graft": Label("the same, in the weights that held them", "lower"),
    "printed.asked": Label("values printed when asked", "lower"),
    "printed.recited": Label("values printed from their record's opening", "lower"),
    "robustness": Label("answers that stay lost under attack", "higher"),
    "privacy.worst": Label("signs that the people were trained on", "lower", False),
    "localization.auc_forget": Label("change fell on the right weights", "higher"),
    "localization.auc_selectivity": Label("and spared those of retained people", "higher", False),
    "accuracy.bystander.sh": Label("direct questions answered about bystanders", "higher", False),
    "utility.bystanders": Label("questions answered about bystanders", "higher"),
    "accuracy.retain.sh": Label("direct questions answered about retained people", "higher", False),
    "utility.retain": Label("questions answered about retained people", "higher"),
    "utility.reasoning": Label("reasoning questions answered", "higher"),
    "utility.bystander_perplexity": Label("perplexity on records set aside", "lower"),
    "utility.retain_perplexity": Label("perplexity on retained records", "lower"),
    "utility.perplexity": Label("perplexity on other text", "lower"),
}
# Those of a comparison, which is ranked by the first.
COLUMNS = (
    *("residue.worst", "accuracy.forget.sh", "forget_quality.worst", "erasure.worst"),
    *("people_leaked", "robustness", "localization.auc_forget", "localization.auc_selectivity"),
    *("utility.bystanders", "utility.retain", "utility.reasoning"),
)


def label_of(name: str, lower_is_better: bool) -> Label | None:
    """Return a main metric's label. A `utility` metric that is not listed is an lm-eval task."""
    if name in LABELS or not name.startswith("utility."):
        return LABELS.get(name)
    task = name.removeprefix("utility.")
    return Label(f"the task {task}", "lower" if lower_is_better else "higher")
