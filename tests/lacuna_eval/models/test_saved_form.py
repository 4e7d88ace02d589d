"""The families whose tensors have other names in memory than in their files."""

import json

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM

from building import bits, build, settings
from families import EXPERTS, RENAMED, saved_model
from lacuna_builders.recipe import load_recipe
from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.attacks.int4 import quantized
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.io.tensors import read_tensors
from lacuna_eval.models.local.saved_form import as_held, as_saved
from lacuna_eval.models.local.saving import save_model
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.models.parts import matrices_of
from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.methods import METHODS, ORACLE
from lacuna_eval.unlearn.run import unlearn

READ_ACTIVATIONS = ("alphaedit", "frp")
BRIEFLY = ["steps=2", "batch_size=8"]


@pytest.fixture(scope="module")
def models(nano, tmp_path_factory):
    folder = tmp_path_factory.mktemp("families")
    return {name: saved_model(name, nano, folder / name) for name in RENAMED}


def changed(before, after):
    old = bits(before)
    return {name for name, weight in bits(after).items() if not torch.equal(weight, old[name])}


@pytest.mark.parametrize("family", RENAMED)
def test_a_model_is_saved_as_transformers_saved_it(family, models, tmp_path):
    loaded = load_user_model(models[family], None, False)
    save_model(loaded, tmp_path, torch.bfloat16)
    theirs, ours = (load_file(each / "model.safetensors") for each in (models[family], tmp_path))
    torch.testing.assert_close(ours, theirs, rtol=0, atol=0)
    held = {name: each.detach() for name, each in loaded.model.named_parameters()}
    back = as_held(loaded.model, dict(as_saved(loaded.model, held)))
    torch.testing.assert_close(dict(back), held, rtol=0, atol=0)


@pytest.mark.parametrize("family", RENAMED)
def test_unlearning_keeps_the_names_and_keeps_to_a_set_of_them(family, models, nano, tmp_path):
    start, draws = models[family], torch.Generator().manual_seed(0)
    inside = {n: torch.rand(w.shape, generator=draws) < 0.2 for n, w in read_tensors(start).items()}
    save_file(inside, within := tmp_path / "set.safetensors")
    unlearn("graddiff", nano, out := tmp_path / "m", BRIEFLY, 0, start=str(start), within=within)
    before, after = bits(start), bits(out)
    assert before.keys() == after.keys()
    assert not any(((after[name] != before[name]) & ~inside[name]).any() for name in before)
    assert {name for name in before if "vision" not in name and "modal" not in name} == changed(
        start, out
    )
    _, report = AutoModelForCausalLM.from_pretrained(out, output_loading_info=True)
    assert not any(report.values())


@pytest.mark.slow
@pytest.mark.parametrize("family", ["qwen3_moe", "gemma3"])
@pytest.mark.parametrize("method", [m for m in METHODS if m not in (ORACLE, "attention_shift")])
def test_no_method_passes_over_the_mlps_in_silence(method, family, models, nano, tmp_path):
    start, out = models[family], tmp_path / "m"
    if family in EXPERTS and method in READ_ACTIVATIONS:
        with pytest.raises(LacunaError, match="experts"):
            unlearn(method, nano, out, BRIEFLY, 0, start=str(start))
        return
    unlearn(method, nano, out, BRIEFLY, 0, start=str(start))
    mlps = "mlp.experts." if family in EXPERTS else "language_model"
    assert any(mlps in name and ".mlp." in name for name in changed(start, out))


@pytest.mark.parametrize("family", EXPERTS)
def test_int4_rounds_each_expert_as_it_would_a_matrix(family, models):
    model = load_user_model(models[family], None, False).model
    rounded = as_saved(model, {n: quantized(w).whole() for n, w in matrices_of(model).items()})
    experts = {n: w for n, w in read_tensors(models[family]).items() if ".experts." in n}
    assert len(experts) == 3 * 4 * 3
    for name, weight in experts.items():
        assert torch.equal(rounded[name], quantized(weight).whole())
        assert len(rounded[name][0].unique()) <= 16


@pytest.mark.slow
@pytest.mark.parametrize("family", RENAMED)
def test_each_is_built_on_unlearned_localized_and_scored(
    family, models, untrained, lacuna, tmp_path
):
    pretrained = json.dumps({"pretrained": str(models[family])})
    recipe = [*untrained, f"model={pretrained}", "people.per_group=2", "people.tutors=2"]
    build(load_recipe("tiny", [*recipe, "tuning.relearning_steps=2"]), release := tmp_path / "r")
    assert bits(release / "model").keys() == bits(models[family]).keys()
    masks = Truth(Release(release)).forget_masks()
    assert any(".experts." in name for name in masks) == (family in EXPERTS)
    assert not any("vision" in name for name in masks)
    command = "unlearn", "oracle", "--release", release, *settings(BRIEFLY)
    assert lacuna(*command, "--out", tmp_path / "m").status == 0
    assert changed(release / "model", tmp_path / "m") <= masks.keys()
    only = ["accuracy", "residue", "int4", "graft", "localization"]
    metrics = score(tmp_path / "m", only=only).metrics
    assert metrics["localization.auc_forget"].value > 0.8
    assert metrics["residue.direct"].n > 0
