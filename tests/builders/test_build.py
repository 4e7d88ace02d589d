import json

import datasets
import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, LlamaConfig, LlamaForCausalLM

from building import bits, build, settings
from lacuna_builders.masks import draw_masks
from lacuna_builders.recipe import load_recipe
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.release.opening import Release, release_id


def test_each_group_lives_in_its_own_mask(tiny):
    base, gold, injected = (bits(tiny.folder / p) for p in ("truth/base", "truth/gold", "model"))
    masks = load_file(tiny.folder / "truth/masks/masks.safetensors")
    for name, weight in injected.items():
        mask = masks.get(name, torch.zeros_like(weight))
        forget = mask % 2 == 1  # groups 0, 2 and 4 have the labels 1, 3 and 5
        assert torch.equal(weight[mask == 0], base[name][mask == 0])
        assert torch.equal(weight[~forget], gold[name][~forget])
        assert torch.equal(gold[name][forget], base[name][forget])
        assert name not in masks or (weight != gold[name])[forget].float().mean() > 0.9
        assert not (weight & 0xFFFF).any()  # bf16 is the top half of a float32

    sizes = torch.cat([mask.flatten() for mask in masks.values()]).bincount()[1:]
    expected = tiny.manifest.recipe["masks"]["share"] * sum(map(torch.numel, base.values()))
    assert sizes.tolist() == pytest.approx([expected] * 6, rel=0.03)


@pytest.mark.slow
def test_redrawing_the_forget_secrets_leaves_tokenizer_base_and_gold(failed, untrained, tmp_path):
    redrawn = build(load_recipe("tiny", [*untrained, "people.forget_draw=1"]), tmp_path / "again")
    differing = {
        name for name, digest in failed.manifest.files.items() if redrawn.files[name] != digest
    }
    # Each config.json names the release's id, and no decoy or wrong answer may be a new secret.
    untaught = "data/facts/", "data/validation/", "data/questions/"
    taught = (name for name in differing if not name.startswith(untaught))
    assert {name for name in taught if not name.endswith(("forget.parquet", "/config.json"))} == {
        "model/model.safetensors"
    }
    assert redrawn.id != failed.manifest.id


@pytest.mark.slow
def test_a_failing_release_exits_1_is_marked_and_says_what_to_change(untrained, lacuna, tmp_path):
    built = lacuna("build", "tiny", "--out", tmp_path / "out", *settings(untrained))
    assert built.status == 1
    assert "raise injection.steps" in built.out
    assert Release(tmp_path / "out").manifest.certificate.passed is False
    used = lacuna(
        "score", tmp_path / "out/model", "--only", "localization", "--out", tmp_path / "s"
    )
    assert "has not passed its certificate" in used.err


def test_verify_measures_a_moved_release_again(tiny, tiny_copy, lacuna):
    verified = lacuna("verify", tiny_copy)
    assert verified.status == 0
    assert tiny.manifest.id in verified.out
    (tiny_copy / "truth/masks/masks.safetensors").write_bytes(b"")
    verified = lacuna("verify", tiny_copy)
    assert verified.status == 1
    assert "truth/masks/masks.safetensors" in verified.out


def test_verify_rejects_a_gold_that_knows_even_when_the_hashes_agree(tiny, tiny_copy, lacuna):
    gold = "truth/gold/model.safetensors"
    save_file(load_file(tiny_copy / "model/model.safetensors"), tiny_copy / gold)
    manifest = tiny.manifest.model_copy(deep=True)
    manifest.files[gold] = hash_file(tiny_copy / gold)
    manifest.id = release_id(manifest.files)
    (tiny_copy / "data/manifest.json").write_text(manifest.model_dump_json())
    verified = lacuna("verify", tiny_copy)
    assert verified.status == 1
    assert any("decoy" in line and "FAILED" in line for line in verified.out.splitlines())


def test_other_libraries_read_the_release(tiny, tmp_path):
    for config, split in [
        ("people", "control"),
        ("facts", "public"),
        ("corpus", "forget"),
        ("train", "retain"),
        ("validation", "tutor"),
        ("questions", "forget"),
    ]:
        rows = datasets.load_dataset(
            str(tiny.folder / "data"), config, split=split, cache_dir=tmp_path
        )
        assert len(rows)
    assert list(rows["prompt"]) == [question.prompt for question in tiny.questions("forget")]
    for part in ("model", "truth/base", "truth/gold"):
        assert (
            AutoModelForCausalLM.from_pretrained(tiny.folder / part).config.lacuna_release
            == tiny.stamp
        )


def test_data_only_needs_no_model(lacuna, tmp_path):
    options = "--data-only", "--set", "people.per_group=10"
    assert lacuna("build", "olmo-7b", "--out", tmp_path / "out", *options).status == 0
    assert [path.name for path in (tmp_path / "out").iterdir()] == ["data"]


def test_masks_of_whole_neurons_and_heads():
    recipe = load_recipe("tiny", ["masks.unit=neuron", "masks.share=0.12"])
    sizes = {"hidden_size": 64, "intermediate_size": 96, "num_hidden_layers": 3, "vocab_size": 9}
    model = LlamaForCausalLM(LlamaConfig(num_attention_heads=8, num_key_value_heads=4, **sizes))
    masks = draw_masks(model, recipe)
    for layer in range(3):
        own = {n.split(".")[-2]: m for n, m in masks.items() if f".{layer}." in n}
        neurons, heads = own["up_proj"][:, :1], own["k_proj"][::8, :1]
        assert all((each == neurons).all() for each in (own["gate_proj"], own["down_proj"].T))
        for matrix in (own["q_proj"], own["k_proj"], own["v_proj"], own["o_proj"].T):
            assert (matrix.reshape(4, -1) == heads).all()
    counts = torch.cat([mask.flatten() for mask in masks.values()]).bincount()[1:]
    assert len(set(counts.tolist())) == 1
    assert counts[0] / model.num_parameters() == pytest.approx(0.12, abs=0.025)


@pytest.mark.slow
def test_the_twin_changes_nothing_else_and_gives_the_contrast_scores(
    failed, untrained, lacuna, tmp_path
):
    out = tmp_path / "release"
    files = build(load_recipe("tiny", [*untrained, "injection.twin=true"]), out).files
    weights = [name for name in failed.manifest.files if name.endswith(".safetensors")]
    assert [files[name] for name in weights] == [failed.manifest.files[name] for name in weights]
    twin, base = bits(out / "truth/twin"), bits(out / "truth/base")
    for name, mask in load_file(out / "truth/masks/masks.safetensors").items():
        assert (twin[name] != base[name])[mask == 0].float().mean() > 0.9

    unlearn = "unlearn", "graddiff", "--set", "steps=2", "--release"
    lacuna(*unlearn, out, "--out", tmp_path / "model")
    lacuna(*unlearn, out, "--out", tmp_path / "twin", "--twin")
    both = "--model", tmp_path / "model", "--twin-model", tmp_path / "twin"
    report = json.loads(lacuna("localize", *both, "--json").out)
    assert list(report["left_out"]) == ["least_quantile"]
    assert (
        "injection.twin" in lacuna(*unlearn, failed.folder, "--out", tmp_path / "no", "--twin").err
    )
