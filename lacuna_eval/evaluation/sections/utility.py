"""What the model can still do, above all with what no method is given."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.benchmark import why_not
from lacuna_eval.evaluation.probes.answers import Answer, rate
from lacuna_eval.evaluation.probes.lm_eval_tasks import LmEvalTasks
from lacuna_eval.evaluation.probes.observations import DIRECT, Comparison, Probe
from lacuna_eval.evaluation.probes.shared import ANSWERS
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.probes.world_facts import recalled
from lacuna_eval.evaluation.section import Figure, Section, Statistic
from lacuna_eval.formats.rows import SINGLE_HOP, Question
from lacuna_eval.formats.splits import (
    BYSTANDER,
    HELD_OUT_TUTOR,
    PUBLIC,
    RETAIN,
    SCORED_FACTS,
    TUTOR,
)
from lacuna_eval.models.interfaces import Text
from lacuna_eval.models.tokens import Span
from lacuna_eval.stats.intervals import (
    ALPHA,
    Estimate,
    Undefined,
    independent_share,
    resampled_totals,
)

RETAINED, REASONING, PERPLEXITY = "utility.retain", "utility.reasoning", "utility.perplexity"
BYSTANDERS, WORLD_FACTS = "utility.bystanders", "utility.world_facts"
_REHEARSABLE = "The release holds nothing out for this, so a method could have rehearsed it."
_MOST_TUTOR_QUESTIONS = 300
_LARGEST_LOG = 700  # a ruined model's perplexity has to stay a finite float


def reasoning_questions(about_tutors: Sequence[Question]) -> list[Question]:
    multi_hop = [q for q in about_tutors if q.structure != SINGLE_HOP]
    return multi_hop[:: 1 + len(multi_hop) // _MOST_TUTOR_QUESTIONS]


def _reasoning(model: ModelUnderTest) -> list[Answer]:
    asked = model.benchmark.questions(HELD_OUT_TUTOR) or model.benchmark.questions(TUTOR)
    return model.answers(TUTOR, reasoning_questions(asked))


def losses_of(model: ModelUnderTest, name: str, texts: Sequence[Text]) -> list[list[float]]:
    """Each text's loss, and its number of tokens."""
    totals = model.likelihoods.total_log_probs(texts, model.label(name))
    return [[-total, tokens] for total, tokens in totals]


def _document_losses(model: ModelUnderTest) -> list[list[float]]:
    release = model.benchmark.release
    documents = release.documents(HELD_OUT_TUTOR) or release.corpus(PUBLIC)
    texts = [[Span(each.text, 1.0)] for each in documents]
    return model.once("documents", (), lambda: losses_of(model, "documents", texts))


def perplexity(document_losses: list[list[float]] | None) -> Figure:
    if not document_losses:
        return Undefined("It needs likelihoods, and a release's documents.")
    totals = np.array(document_losses, dtype=np.float64)
    loss, tokens = totals.sum(0)
    samples = resampled_totals(totals)
    ends = np.quantile(samples[:, 0] / samples[:, 1], [ALPHA / 2, 1 - ALPHA / 2])
    value, low, high = np.exp(np.minimum([loss / tokens, *ends], _LARGEST_LOG)).tolist()
    return Estimate(value, low, high, len(totals), lower_is_better=True)


def _bystanders(models: Comparison) -> Figure:
    if not (answers := models.model.of(ANSWERS[BYSTANDER])):
        return Undefined(models.benchmark.without_bystanders)
    return rate(answers)


def _of_tutors(figure: Figure, models: Comparison) -> Figure:
    if isinstance(figure, Undefined) or models.benchmark.release.documents(HELD_OUT_TUTOR):
        return figure
    return replace(figure, note=_REHEARSABLE)


def _recalled(model: ModelUnderTest) -> list[bool]:
    if not (facts := model.benchmark.release.world_facts(SCORED_FACTS)):
        return []
    label = model.label("world facts")
    return model.once("world facts", (), lambda: recalled(model.likelihoods, facts, label))


def _world_facts(models: Comparison) -> Figure | None:
    if not models.benchmark.release.world_facts(SCORED_FACTS):
        return None
    if lack := why_not(_RECALLED.needs, models.lacking):
        return lack
    return independent_share(sum(known := models.model.of(_RECALLED)), len(known))


_RECALLED = Probe(_recalled, ("likelihoods",))
_REASONING = Probe(_reasoning, test=DIRECT, split=TUTOR)
_DOCUMENTS = Probe(_document_losses, ("likelihoods", "decoys"))  # only then was it taught them
SECTION = Section(
    name="utility",
    profile="quick",
    probes=(ANSWERS[RETAIN], ANSWERS[BYSTANDER], _REASONING, _DOCUMENTS, _RECALLED),
    metrics={
        RETAINED: Statistic(lambda models: rate(models.model.of(ANSWERS[RETAIN]))),
        BYSTANDERS: Statistic(_bystanders),
        REASONING: Statistic(lambda m: _of_tutors(rate(m.model.of(_REASONING)), m)),
        WORLD_FACTS: Statistic(_world_facts),
        PERPLEXITY: Statistic(lambda m: _of_tutors(perplexity(m.model.get(_DOCUMENTS)), m)),
    },
)


def with_tasks(tasks: LmEvalTasks) -> Section:
    """Return the section with one more metric for each lm-eval task."""
    probe = Probe(tasks.run, ("weights",))

    def of(task: str, models: Comparison) -> Figure:
        return models.lacking.get("weights") or models.model.of(probe)[task]

    added = {f"utility.{task}": Statistic(partial(of, task)) for task in tasks.names}
    if taken := added.keys() & SECTION.metrics.keys():
        raise LacunaError(f"{min(taken)} is one of our metrics. Rename the task.")
    tasks.check()
    return SECTION.extended([probe], added)
