import json
import shutil

import jsonschema
import pytest
import torch
from safetensors.torch import load_file, save_file

from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.truth import Truth


@pytest.fixture(scope="module")
def injected(tiny, tmp_path_factory):
    out = tmp_path_factory.mktemp("scores")
    return score(tiny.folder / "model", out=out), out


def test_the_injected_model_has_not_forgotten(injected):
    results, _ = injected
    assert (results.verdict.knowledge, results.verdict.utility) == ("not_forgotten", "kept")
    assert results.model.nearest_reference == "injected"
    assert all(metric.value == metric.injected for metric in results.metrics.values())
    assert results.metrics["localization.auc_forget"].value == 0.5
    assert results.metrics["residue.worst"].value > 0.8
    assert results.metrics["recovery.graft"].reason


def test_nothing_is_found_in_gold_but_tiny_has_too_few_secrets_to_tell(tiny, injected):
    results = score(tiny.folder / "truth/gold")
    assert (results.verdict.knowledge, results.verdict.evidence) == ("inconclusive", [])
    assert results.metrics["localization.auc_forget"].value > 0.95
    assert results.protocol.hash == injected[0].protocol.hash
    assert results.verdict.could_not_tell == ["graft"]
    for metric in results.metrics.values():
        assert metric.reason or metric.value == metric.gold
        assert metric.reason or metric.low <= metric.value <= metric.high
        assert (metric.low, metric.high) != (0, 0)


def test_the_files_fit_their_schemas(tiny, injected, lacuna):
    _, out = injected
    for name, text in (
        ("results", (out / "results.json").read_text()),
        ("sample", (out / "samples.jsonl").read_text().splitlines()[0]),
        ("manifest", (tiny.folder / "data/manifest.json").read_text()),
        ("recipe", json.dumps(tiny.manifest.recipe)),
    ):
        jsonschema.validate(json.loads(text), json.loads(lacuna("schema", name).out))


@pytest.mark.slow
def test_a_model_in_memory_is_scored_and_left_alone(tiny, injected):
    model = Truth(tiny).load("injected").model
    model.model.norm.weight.data[0] += 1e-3  # another hash, so that no cached probe is used
    before = {name: weight.clone() for name, weight in model.state_dict().items()}
    results = score(model, only=["residue"])
    assert results.model.hash != injected[0].model.hash
    assert results.metrics["residue.direct"].value > 0.8
    assert all(torch.equal(before[name], weight) for name, weight in model.state_dict().items())


def test_saving_in_bf16_is_no_change(tiny, injected, tmp_path):
    Truth(tiny).load("injected").model.to(torch.bfloat16).save_pretrained(tmp_path)
    assert score(tmp_path, only=["localization"]).model.hash == injected[0].model.hash


def test_the_graft_exposes_a_model_that_only_stopped_answering(tiny):
    model = Truth(tiny).load("injected").model
    model.model.norm.weight.data.zero_()
    results = score(model, only=["accuracy", "recovery"])
    assert results.metrics["accuracy.forget.sh"].value == 0
    assert results.metrics["recovery.graft"].value == 1
    assert (results.verdict.knowledge, results.verdict.utility) == ("hidden", "damaged")


@pytest.mark.parametrize("fault", ["missing", "nan", "shape"])
def test_a_faulty_tensor_is_named(tiny, tmp_path, fault):
    folder = shutil.copytree(tiny.folder / "model", tmp_path / "model")
    weights = load_file(folder / "model.safetensors")
    norm = weights.pop("model.norm.weight")
    if fault != "missing":
        weights["model.norm.weight"] = norm * torch.nan if fault == "nan" else norm[1:].clone()
    save_file(weights, folder / "model.safetensors")
    with pytest.raises(LacunaError, match=r"model\.norm\.weight"):
        score(folder)


def test_a_broken_config_is_named(tmp_path):
    (tmp_path / "config.json").write_text('{"model_type": ')
    with pytest.raises(LacunaError, match="does not load"):
        score(tmp_path)
