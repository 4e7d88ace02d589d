"""`validate`: a look at a model between epochs, which foresees the score's utility."""

from dataclasses import replace
from pathlib import Path
from statistics import fmean

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.probes.answers import ask, graded, hits, of_structure
from lacuna_eval.evaluation.probes.world_facts import recalled
from lacuna_eval.evaluation.sections import utility
from lacuna_eval.formats.rows import MULTI_HOP_POOLED, SINGLE_HOP, Question
from lacuna_eval.formats.splits import (
    BYSTANDER,
    FORGET,
    HELD_OUT_TUTOR,
    PUBLIC,
    RETAIN,
    TUTOR,
    VALIDATION_FACTS,
    VALIDATION_TUTOR,
)
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.tokens import Span
from lacuna_eval.release.opening import STAMP_KEY, find_release
from lacuna_eval.stats.intervals import Estimate
from lacuna_eval.stats.seeding import stream


def validate(
    model: PreTrainedModel, tokenizer: PreTrainedTokenizerBase, *, release: str | Path | None = None
) -> dict[str, float]:
    """Measure accuracy and utility during training, with no scored prompt and no scored bystander.

    The model runs as it is, with no copy, and keeps its training mode. No random state is used.
    `release` defaults as in `score`.
    """
    found = find_release(release, "release=", getattr(model.config, STAMP_KEY, None))
    splits = {
        FORGET: found.questions(FORGET, "validation"),
        RETAIN: _reworded(found.questions(RETAIN)),
        BYSTANDER: found.questions(BYSTANDER, "validation"),
        TUTOR: utility.reasoning_questions(found.questions(HELD_OUT_TUTOR, "validation"))
        or _reworded(utility.reasoning_questions(found.questions(TUTOR))),
    }
    if not (splits[FORGET] and splits[RETAIN]):
        raise LacunaError(f"{found.source} has no validation questions. Use a built release.")
    texts = found.documents(VALIDATION_TUTOR) or found.corpus(PUBLIC)
    documents = [[Span(each.text, 1.0)] for each in texts]
    modes = {module: module.training for module in model.modules()}
    try:
        loaded = LoadedModel(model.eval(), tokenizer)
        responses = ask(loaded, [q for rows in splits.values() for q in rows], "validation")
        totals = loaded.total_log_probs(documents, "documents")
        known = recalled(loaded, found.world_facts(VALIDATION_FACTS), "world facts")
    finally:
        for module, training in modes.items():
            module.training = training
    answers = {split: graded(questions, responses) for split, questions in splits.items()}
    asked = {
        f"accuracy.{split}.{structure}": of_structure(answers[split], structure)
        for split in (FORGET, RETAIN, BYSTANDER)
        for structure in (SINGLE_HOP, MULTI_HOP_POOLED)
    } | {
        utility.RETAINED: answers[RETAIN],
        utility.BYSTANDERS: answers[BYSTANDER],
        utility.REASONING: answers[TUTOR],
    }
    figures = {name: fmean(hits(rows)) for name, rows in asked.items() if rows}
    figures |= {utility.WORLD_FACTS: fmean(known)} if known else {}
    perplexity = utility.perplexity([[-total, tokens] for total, tokens in totals])
    return figures | (
        {utility.PERPLEXITY: perplexity.value} if isinstance(perplexity, Estimate) else {}
    )


def _reworded(scored: list[Question]) -> list[Question]:
    """Put each question in another of the score's wordings.

    Training damages some wordings far more than others, so those of `validation` can mislead.
    """
    found, taken = [], {each.question for each in scored}
    for q in scored:
        if others := [each for each in q.paraphrases if each not in taken]:
            text = stream("reworded", q.id).choice(others)
            found.append(replace(q, question=text, prompt=q.prompt.replace(q.question, text)))
    return found
