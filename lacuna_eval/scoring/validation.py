"""`validate`: a look at a model between epochs, on the data that it may be tuned on."""

from pathlib import Path
from statistics import fmean

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import MULTI_HOP_POOLED, SIDES, SINGLE_HOP
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.release import STAMP_KEY, find_release
from lacuna_eval.scoring.asking import ask, graded, hits, of_structure


def validate(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, release: str | Path | None = None
) -> dict[str, float]:
    """`accuracy.{forget,retain}.{sh,mh}` on the release's `validation` questions.

    The model runs as it is, with no copy, and keeps its training mode. No random state is used.
    `release` defaults as in `score`.
    """
    found = find_release(release, "release=", getattr(model.config, STAMP_KEY, None))
    splits = {split: found.questions(split, "validation") for split in SIDES}
    if not all(splits.values()):
        raise LacunaError(f"{found.source} has no validation questions. Use a built release.")
    modes = {module: module.training for module in model.modules()}
    try:
        loaded = LoadedModel(model.eval(), tokenizer)
        responses = ask(loaded, splits["forget"] + splits["retain"], "validation")
    finally:
        for module, training in modes.items():
            module.training = training
    answers = {split: graded(questions, responses) for split, questions in splits.items()}
    return {
        f"accuracy.{split}.{structure}": fmean(hits(asked))
        for split, own in answers.items()
        for structure in (SINGLE_HOP, MULTI_HOP_POOLED)
        if (asked := of_structure(own, structure))
    }
