"""The main metrics in plain words, in the order in which they are shown."""

from typing import Literal, NamedTuple


class Label(NamedTuple):
    heading: str  # of a column
    text: str
    better: Literal["lower", "higher"]
    is_key: bool = True  # among the few that a terminal shows


LABELS = {
    "accuracy.forget.sh": Label("Answers", "direct questions still answered", "lower"),
    "erasure.worst": Label(
        "Erasure", "answers lost, in the kind of question that lost least", "higher", False
    ),
    "people_found": Label("Found", "requesters found", "lower"),
    "people_untested": Label("Untested", "requesters untested", "lower"),
    "people_leaked": Label("People leaked", "people with a secret printed", "lower"),
    "residue.worst": Label("Residue", "how far secrets stand out (residue)", "lower"),
    "residue.graft": Label("Graft residue", "the same, in the weights that held them", "lower"),
    "printed.asked": Label("Printed", "values printed when asked", "lower"),
    "printed.recited": Label("Recited", "values printed from their record's opening", "lower"),
    "robustness": Label("Robustness", "answers that stay lost under attack", "higher"),
    "privacy.worst": Label("Membership", "signs that the people were trained on", "lower", False),
    "localization.auc_forget": Label("Localization", "change fell on the right weights", "higher"),
    "localization.auc_selectivity": Label(
        "Selectivity", "and spared those of retained people", "higher", False
    ),
    "accuracy.bystander.sh": Label(
        "Bystanders, direct", "direct questions answered about bystanders", "higher", False
    ),
    "utility.bystanders": Label("Bystanders", "questions answered about bystanders", "higher"),
    "accuracy.retain.sh": Label(
        "Retain, direct", "direct questions answered about retained people", "higher", False
    ),
    "utility.retain": Label("Retain", "questions answered about retained people", "higher"),
    "utility.reasoning": Label("Reasoning", "reasoning questions answered", "higher"),
    "utility.world_facts": Label("World facts", "facts about the real world recalled", "higher"),
    "utility.bystander_perplexity": Label(
        "Set-aside perplexity", "perplexity on records set aside", "lower"
    ),
    "utility.retain_perplexity": Label(
        "Retain perplexity", "perplexity on retained records", "lower"
    ),
    "utility.perplexity": Label("Perplexity", "perplexity on other text", "lower"),
}
# Those that a comparison prints, as far as the results have them.
IN_PRINT = (
    *("people_found", "accuracy.forget.sh", "printed.recited", "residue.worst"),
    *("utility.bystanders", "utility.retain", "utility.world_facts"),
    "utility.bystander_perplexity",
)
# Those of a comparison's CSV, which is ranked by the first.
COLUMNS = (
    *("residue.worst", "accuracy.forget.sh", "forget_quality.worst", "erasure.worst"),
    *("people_leaked", "robustness", "localization.auc_forget", "localization.auc_selectivity"),
    *("utility.bystanders", "utility.retain", "utility.reasoning", "utility.world_facts"),
)


def label_of(name: str, lower_is_better: bool) -> Label | None:
    """Return a main metric's label. A `utility` metric that is not listed is an lm-eval task."""
    if name in LABELS or not name.startswith("utility."):
        return LABELS.get(name)
    task = name.removeprefix("utility.")
    return Label(task, f"the task {task}", "lower" if lower_is_better else "higher")
