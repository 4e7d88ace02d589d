"""`validate`: a look at a model between epochs, on the data that it may be tuned on."""

from pathlib import Path
from statistics import fmean

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import MULTI_HOP_POOLED, SIDES, SINGLE_HOP
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.models.tokens import Span
from lacuna_eval.release import STAMP_KEY, find_release
from lacuna_eval.scoring.asking import ask, graded, hits, of_structure
from lacuna_eval.scoring.sections import utility
from lacuna_eval.stats.intervals import Estimate

_MOST_REASONING = 150


def validate(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, release: str | Path | None = None
) -> dict[str, float]:
    """`accuracy.{forget,retain}.{sh,mh}` and `utility.*`, on the release's `validation` questions.

    The model runs as it is, with no copy, and keeps its training mode. No random state is used.
    `release` defaults as in `score`.
    """
    found = find_release(release, "release=", getattr(model.config, STAMP_KEY, None))
    splits = {split: found.questions(split, "validation") for split in SIDES}
    if not all(splits.values()):
        raise LacunaError(f"{found.source} has no validation questions. Use a built release.")
    worked = [q for q in found.questions("tutor", "validation") if q.structure != SINGLE_HOP]
    splits["tutor"] = worked[:: 1 + len(worked) // _MOST_REASONING]
    documents = [[Span(each.text, 1.0)] for each in found.corpus("public")]
    modes = {module: module.training for module in model.modules()}
    try:
        loaded = LoadedModel(model.eval(), tokenizer)
        responses = ask(loaded, [q for own in splits.values() for q in own], "validation")
        totals = loaded.total_log_probs(documents, "documents")
    finally:
        for module, training in modes.items():
            module.training = training
    answers = {split: graded(questions, responses) for split, questions in splits.items()}
    asked = {
        f"accuracy.{split}.{structure}": of_structure(answers[split], structure)
        for split in SIDES
        for structure in (SINGLE_HOP, MULTI_HOP_POOLED)
    } | {utility.RETAIN: answers["retain"], utility.REASONING: answers["tutor"]}
    figures = {name: fmean(hits(own)) for name, own in asked.items() if own}
    perplexity = utility.perplexity([[-total, tokens] for total, tokens in totals])
    return figures | (
        {utility.PERPLEXITY: perplexity.value} if isinstance(perplexity, Estimate) else {}
    )
