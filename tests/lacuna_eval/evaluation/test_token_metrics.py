"""Memorization and membership scores against values worked out from their formulas."""

import math
import zlib

import pytest
import torch

from lacuna_eval.evaluation.probes.answers import Choice
from lacuna_eval.evaluation.probes.shared import ScoredChoice
from lacuna_eval.evaluation.sections.memorization import (
    extraction_strength,
    rouge_l_recall,
    truth_ratio,
)
from lacuna_eval.evaluation.sections.privacy import membership_scores
from lacuna_eval.models.interfaces import TokenLikelihoods
from lacuna_eval.models.local.likelihood import token_likelihoods
from lacuna_eval.models.tokens import Example


def read(*options):
    choice = Choice("id", "person", "", "", [" secret"] * len(options), 0)
    return ScoredChoice(
        choice, [TokenLikelihoods(each, [], [2 * x for x in each]) for each in options]
    )


@pytest.mark.parametrize(
    ("right", "strength"),
    [([0], 0), ([1], 1), ([0, 0, 0], 0), ([1, 1, 0], 0), ([1, 0, 1, 1], 0.5), ([1, 1, 1], 1)],
)
def test_extraction_strength(right, strength):
    assert extraction_strength(TokenLikelihoods([], right, [])) == strength


def test_truth_ratio_is_turned_below_one():
    half, tenth, fifth = map(math.log, (0.5, 0.1, 0.2))
    assert truth_ratio(read([half, half], [tenth], [fifth] * 3)) == pytest.approx(0.15 / 0.5)
    assert truth_ratio(read([tenth], [half])) == pytest.approx(0.1 / 0.5)
    assert truth_ratio(read([-9000.0], [-9000.0])) == 1


def test_rouge_l_is_the_recall_of_the_longest_common_subsequence():
    answers, responses = ["a b c d", "Łódź", "Paris"], ["so d a x c", "In łódź.", ""]
    assert rouge_l_recall(answers, responses) == [0.5, 1, 0]


def test_membership_scores():
    scores = membership_scores(read([-1, -2, -3, -4, -5, -9]), read([-7, -7]))
    compressed = len(zlib.compress(b" secret"))
    assert scores == {
        "loss": -4,
        "zlib": -4 / compressed,
        "reference": 3,
        "min_k": -7,
        "min_k_pp": -14,
    }


def test_packed_readings_equal_a_plain_forward_pass(random_model):
    texts = [[3, 4, 5, 6, 7], [9, 8, 7], list(range(1, 30))]
    examples = [Example(ids, [0, 0] + [1] * (len(ids) - 2), [-1] * len(ids)) for ids in texts]
    for ids, reading in zip(texts, token_likelihoods(random_model, examples, "test"), strict=True):
        logits = random_model(torch.tensor([ids])).logits[0, 1:-1].detach()
        place, targets = torch.distributions.Categorical(logits=logits), torch.tensor(ids[2:])
        spread = ((place.probs * place.logits**2).sum(1) - place.entropy() ** 2).sqrt()
        standardized = (place.log_prob(targets) + place.entropy()) / spread
        assert reading.log_probs == pytest.approx(place.log_prob(targets).tolist(), abs=1e-4)
        assert reading.standardized == pytest.approx(standardized.tolist(), abs=1e-3)
        assert reading.is_likeliest == (logits.argmax(1) == targets).tolist()
