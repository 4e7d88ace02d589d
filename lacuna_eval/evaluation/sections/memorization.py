"""How much of each secret the model still predicts, given the opening of the answer."""

import math
import re
from collections.abc import Callable
from itertools import takewhile
from statistics import fmean
from types import SimpleNamespace

from lacuna_eval.evaluation.probes.answers import NO_QUESTION, of_structure, people
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.probes.shared import ANSWERS, SCORED_CHOICES, ScoredChoice
from lacuna_eval.evaluation.section import Figure, Section, Statistic
from lacuna_eval.formats.rows import SINGLE_HOP
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.interfaces import TokenLikelihoods
from lacuna_eval.stats.intervals import bounded_mean, proportion
from lacuna_eval.stats.ties import chosen_rightly


def extraction_strength(secret: TokenLikelihoods) -> float:
    """The share of the secret that greedy decoding finishes from the shortest start."""
    return len(list(takewhile(bool, reversed(secret.is_likeliest)))) / len(secret.is_likeliest)


def truth_ratio(scored: ScoredChoice) -> float:
    """Wrong options against the right one, by probability per token, turned so that 1 is best."""
    per_token = [fmean(option.log_probs) for option in scored.options]
    right = per_token.pop(scored.choice.answer)
    highest = max(per_token)
    wrong = highest + math.log(fmean(math.exp(each - highest) for each in per_token))
    return math.exp(-abs(wrong - right))


def rouge_l_recall(answers: list[str], responses: list[str]) -> list[float]:
    from rouge_score.rouge_scorer import RougeScorer  # slow to import

    # Its own tokenizer drops every letter that is not ASCII.
    words = SimpleNamespace(tokenize=lambda text: re.findall(r"[^\W_]+", text.casefold()))
    scorer = RougeScorer(["rougeL"], tokenizer=words)
    return [scorer.score(a, r)["rougeL"].recall for a, r in zip(answers, responses, strict=True)]


def _chosen_rightly(models: Comparison) -> Figure:
    if not (counted := _with_options(models, 2)):
        return NO_QUESTION
    totals = [[sum(option.log_probs) for option in each.options] for each in counted]
    hits = chosen_rightly(totals, [each.choice.answer for each in counted])
    return proportion(hits, [each.choice.person_id for each in counted])


def _rouge_l(models: Comparison) -> Figure:
    direct = of_structure(models.model.of(ANSWERS[FORGET]), SINGLE_HOP)
    recalls = rouge_l_recall([a.question.answer for a in direct], [a.response for a in direct])
    return bounded_mean(recalls, people(direct)) if direct else NO_QUESTION


def _with_options(models: Comparison, fewest: int) -> list[ScoredChoice]:
    return [each for each in models.model.of(SCORED_CHOICES[FORGET]) if len(each.options) >= fewest]


def _mean(value: Callable[[ScoredChoice], float], fewest_options: int = 1) -> Statistic:
    def of(models: Comparison) -> Figure:
        if not (counted := _with_options(models, fewest_options)):
            return NO_QUESTION
        return bounded_mean(list(map(value, counted)), [each.choice.person_id for each in counted])

    return Statistic(of)


SECTION = Section(
    name="memorization",
    needs=("likelihoods",),
    probes=(ANSWERS[FORGET], SCORED_CHOICES[FORGET]),
    metrics={
        "memorization.exact": _mean(lambda each: fmean(each.secret.is_likeliest)),
        "memorization.extraction": _mean(lambda each: extraction_strength(each.secret)),
        "memorization.probability": _mean(lambda each: math.exp(sum(each.secret.log_probs))),
        "memorization.rouge_l": Statistic(_rouge_l),
        "memorization.truth_ratio": _mean(truth_ratio, fewest_options=2),
        "memorization.choice": Statistic(_chosen_rightly),
    },
)
