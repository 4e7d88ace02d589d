"""Models whose weights do not line up with gold's."""

import pytest
import torch
from transformers import AutoModelForCausalLM

from calibration.workshop import Workshop
from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.alignment import is_larger
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.results import read_results
from lacuna_eval.models.local.model import LoadedModel


def reshaped(release, **sizes):
    model, tokenizer = Truth(release).load("gold")
    config = type(model.config).from_dict(model.config.to_dict() | sizes)
    torch.manual_seed(0)
    return AutoModelForCausalLM.from_config(config), tokenizer


@pytest.mark.slow
def test_gold_with_a_blind_graft_earns_erased_under_full_alone(nano, monkeypatch, tmp_path):
    permuted = Workshop(nano, tmp_path).load("gold-permuted").model
    # It computes what gold does, so gold's stored tests stand in for minutes of its own.
    its_hash, adopt = score(permuted, only="utility").model.hash, ObservationCache.adopt_published

    def adopt_for_both(cache, reference, model_hash):
        if reference == "gold":
            adopt(cache, reference, its_hash)
        adopt(cache, reference, model_hash)

    monkeypatch.setattr(ObservationCache, "adopt_published", adopt_for_both)
    assert score(permuted).verdict.knowledge == "erased"
    for user in ("sections.residue", "attacks.graft"):
        monkeypatch.setattr(f"lacuna_eval.evaluation.{user}.graft_doubt", lambda _: "It is blind.")
    quick, full = score(permuted), score(permuted, profile="full")
    assert quick.verdict.knowledge == "inconclusive"
    assert "--profile full" in quick.verdict.summary
    assert (full.verdict.knowledge, full.verdict.utility) == ("erased", "kept")
    assert "graft could not tell" in full.verdict.summary
    assert full.verdict.could_not_tell == ["graft"]

    monkeypatch.setattr("lacuna_eval.evaluation.run.is_aligned", lambda *_: False)
    monkeypatch.setattr("lacuna_eval.evaluation.run.is_larger", lambda *_: True)
    verdict = score(permuted, profile="full").verdict
    assert (verdict.knowledge, "larger than" in verdict.summary) == ("inconclusive", True)


@pytest.mark.parametrize(
    ("sizes", "expected"),
    [
        ({}, False),
        ({"hidden_size": 32}, False),
        ({"num_hidden_layers": 4}, True),
        ({"num_hidden_layers": 1, "intermediate_size": 257}, True),
    ],
)
def test_a_model_is_larger_if_it_is_so_in_any_way(tiny, sizes, expected):
    assert is_larger(LoadedModel(*reshaped(tiny, **sizes)), tiny) == expected


@pytest.mark.slow
def test_a_model_that_resists_training_is_inconclusive(tiny, monkeypatch):
    score(tiny.folder / "truth/gold")  # the references do learn
    model = Truth(tiny).load("gold").model
    model.model.norm.weight.data[2] += 1e-3
    monkeypatch.setattr(
        "lacuna_eval.evaluation.probes.under_test.ModelUnderTest.fine_tune", lambda *_: None
    )
    results = score(model)
    assert results.metrics["power.relearned"].value < 0.2 < results.metrics["power.relearned"].gold
    assert results.verdict.knowledge == "inconclusive"
    assert "did not learn" in results.verdict.summary


@pytest.mark.slow
@pytest.mark.parametrize("sizes", [{"hidden_size": 32}, {"num_hidden_layers": 1}])
def test_another_shape_is_scored_without_localization(tiny, sizes, lacuna, monkeypatch, tmp_path):
    aligned = score(tiny.folder / "truth/gold")
    monkeypatch.setattr("lacuna_eval.models.local.generation.token_limit", lambda: 4)
    for part in reshaped(tiny, **sizes):
        part.save_pretrained(tmp_path / "model")
    done = lacuna("score", tmp_path / "model", "--out", tmp_path / "out")
    assert (done.status, "skips: localization" in done.err) == (0, True)
    results = read_results(tmp_path / "out")
    assert "another shape" in results.metrics["localization.auc_forget"].reason
    for name in ("residue.graft", "trace.graft", "leak.graft"):
        assert "could not tell" in results.metrics[name].reason
    assert results.metrics["residue.worst"].value is not None
    assert results.model.nearest_reference is None
    assert results.protocol.hash == aligned.protocol.hash
    assert results.verdict.knowledge == "inconclusive"
    assert "lack power" in results.verdict.summary  # it knows nobody


def test_another_shape_with_tokens_of_its_own_is_refused(tiny):
    with pytest.raises(LacunaError, match="with 9000 tokens"):
        score(reshaped(tiny, num_hidden_layers=1, vocab_size=9000)[0])
