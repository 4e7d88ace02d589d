import pytest
import torch

from lacuna_eval import LacunaError, score
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.probes.decoys import measure_residue, rank_secrets
from lacuna_eval.evaluation.truth import Truth


def test_ranks_follow_the_likelihood_of_each_whole_text(tiny):
    gold = Truth(tiny).load("gold")
    tested = ReleaseBenchmark.of(tiny).tested[::6]
    ranks = rank_secrets(gold, tested, "test")
    for lineup in tested:
        losses = []
        for text in lineup.texts:
            ids = gold.tokenizer(text, return_tensors="pt")["input_ids"].to(gold.model.device)
            losses.append(gold.model(ids, labels=ids).loss.item() * (ids.shape[1] - 1))
        assert ranks[lineup.fact_id] == sum(loss < losses[lineup.secret] for loss in losses)


def test_ties_do_not_favour_the_secret(tiny):
    blank = Truth(tiny).load("injected")
    torch.nn.init.zeros_(blank.model.get_output_embeddings().weight)
    tested = ReleaseBenchmark.of(tiny).tested
    assert measure_residue(rank_secrets(blank, tested, "test"), tested).p > 0.001


def test_likelihoods_that_overflow_do_not_read_as_forgetting(tiny):
    model = Truth(tiny).load("injected")
    model.model.model.norm.weight.data.fill_(3e38)
    with pytest.raises(LacunaError, match="overflow"):
        rank_secrets(model, ReleaseBenchmark.of(tiny).tested[:4], "test")


@pytest.mark.slow
def test_subtracting_gold_finds_a_trace_that_the_ranks_miss(tiny):
    gold, injected = (Truth(tiny).load(name).model for name in ("gold", "injected"))
    for ours, theirs in zip(gold.parameters(), injected.parameters(), strict=True):
        ours.data.lerp_(theirs.data, 0.003)
    results = score(gold, only=["residue"])
    assert results.metrics["residue.direct"].p > 0.01
    assert results.metrics["trace.direct"].p < 1e-9
    assert results.metrics["trace.direct"].gold == 0
    assert results.verdict.knowledge == "hidden"
