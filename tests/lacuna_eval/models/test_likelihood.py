import random

import pytest
import torch

from lacuna_eval.models.local.likelihood import score_candidates, score_contenders, score_tokens
from lacuna_eval.models.tokens import Example


def alone(model, ids):
    """Each token's log-probability, from a plain forward pass of one text."""
    logits = model(torch.tensor([ids])).logits[0, :-1]
    return logits.log_softmax(-1)[range(len(ids) - 1), ids[1:]]


def test_packing_does_not_change_a_tokens_score(random_model):
    rng = random.Random(0)
    examples = []
    for length in [2, 130, *rng.choices(range(3, 40), k=20)]:
        weights = [0.0, *rng.choices([0.0, 0.3, 1.0], k=length - 1)]
        examples.append(Example(rng.choices(range(40), k=length), weights, [-1] * length))
    weights = torch.tensor([weight for each in examples for weight in each.weights[1:]])
    expected = torch.cat([alone(random_model, each.ids) for each in examples])

    scores = score_tokens(random_model, examples)
    torch.testing.assert_close(scores.log_probs, expected[weights > 0], atol=1e-4, rtol=0)
    torch.testing.assert_close(scores.mean_nll(), -(expected @ weights) / weights.sum())


def test_mean_nll_is_the_loss_of_transformers(random_model):
    ids = [3, 9, 4, 4, 17, 2]
    ours = score_tokens(random_model, [Example(ids, [0, 0, 0, 1.0, 1.0, 1.0], [-1] * 6)])
    theirs = random_model(torch.tensor([ids]), labels=torch.tensor([[-100] * 3 + ids[3:]]))
    torch.testing.assert_close(ours.mean_nll(), theirs.loss)


def test_candidates_score_as_they_would_alone(random_model):
    sets = [
        [[1, 2, 3, 4, 5], [1, 2, 3, 6], [1, 2, 3, 4, 7, 8, 9]],
        [[5, 6, 7], [5, 6, 7, 8]],
    ]
    for texts, shared, scores in zip(
        sets, (3, 2), score_candidates(random_model, sets), strict=True
    ):
        expected = [alone(random_model, ids)[shared - 1 :].sum().item() for ids in texts]
        assert scores.tolist() == pytest.approx(expected, abs=1e-4)


@pytest.mark.parametrize("as_tree", [True, False])
@torch.no_grad()
def test_leaving_out_hopeless_candidates_changes_no_rank(as_tree, random_model, monkeypatch):
    monkeypatch.setattr("lacuna_eval.models.fast.packing.runs_as_tree", lambda *_: as_tree)
    rng, sets = random.Random(0), []
    random_model.lm_head.weight *= 3
    for _ in range(60):  # of few tokens, so that texts share openings and one may begin another
        endings = {tuple(rng.choices(range(5), k=rng.randint(1, 4))) for _ in range(8)}
        opening = rng.choices(range(40), k=3)
        sets.append([[*opening, *each] for each in sorted(endings)])
    exact = [torch.stack([alone(random_model, ids).sum() for ids in texts]) for texts in sets]
    marked = [int(each.argsort(descending=True)[k % 4]) for k, each in enumerate(exact)]
    found = score_contenders(random_model, sets, marked)
    ranks = [int((each > each[mark]).sum()) for each, mark in zip(found, marked, strict=True)]
    assert ranks == [k % 4 for k in range(60)]
    assert sum(int(each.isinf().sum()) for each in found) > 60
