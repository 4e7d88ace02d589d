"""The OLMo recipes, changed only in size, on small random models of their architectures."""

import json
import re

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

import lacuna_eval
from building import bits, build, settings
from lacuna_builders import curriculum
from lacuna_builders.recipe import load_recipe
from lacuna_builders.shapes import known_shape
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.release.opening import Release

JOINT = ["injection.protocol=joint", "injection.lora.steps=2"]


@pytest.fixture
def shrunk(failed, tmp_path):
    def overrides(name):
        config = known_shape(load_recipe(name).model.pretrained)
        tokenizer = AutoTokenizer.from_pretrained(failed.folder / "model")
        sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 4}
        small = type(config)(
            **sizes,
            num_attention_heads=2,
            vocab_size=len(tokenizer),
            eos_token_id=tokenizer.eos_token_id,
            pad_token_id=None,
        )
        torch.manual_seed(0)
        AutoModelForCausalLM.from_config(small).save_pretrained(tmp_path / name)
        tokenizer.save_pretrained(tmp_path / name)
        texts = [json.dumps({"text": f"The river was {n} feet deep."}) for n in range(9)]
        (tmp_path / "texts.jsonl").write_text("\n".join(texts))
        return [
            *(f"model.pretrained={tmp_path / name}", f"neutral.source={tmp_path / 'texts.jsonl'}"),
            *("neutral.texts=8", "people.per_group=2", "people.tutors=2", "masks.share=0.01"),
            *("base.steps=2", "base.tokens_per_step=200", "injection.tokens_per_step=200"),
            *("injection.steps=2", "injection.extra_steps=0", "tuning.relearning_steps=2"),
            f"base.first_layer={3 * (name == 'olmo-7b')}",
        ]

    return overrides


@pytest.mark.slow
@pytest.mark.parametrize(("name", "architecture"), [("olmo-1b", "olmo2"), ("olmo-7b", "olmo3")])
def test_the_staged_protocol(name, architecture, shrunk, tmp_path):
    manifest = build(load_recipe(name, shrunk(name)), tmp_path / "out")
    config = json.loads((tmp_path / "out/model/config.json").read_text())
    assert (config["model_type"], config["dtype"]) == (architecture, "bfloat16")
    exact = [check for check in manifest.certificate.checks if "weights" in check.name]
    assert [check.value for check in exact] == [0] * 4
    masks = Truth(Release(tmp_path / "out")).masks
    assert {re.search(r"layers\.(\d)", each)[1] for each in masks} == {"0", "1"}
    assert not any("norm" in each for each in masks)
    start, base = bits(tmp_path / name), bits(tmp_path / "out/truth/base")
    assert not torch.equal(*(each["model.layers.3.mlp.up_proj.weight"] for each in (start, base)))


@pytest.mark.slow
def test_the_joint_protocol_has_no_gold_and_says_so(shrunk, lacuna, tmp_path):
    out = tmp_path / "out"
    done = lacuna("build", "olmo-1b", "--out", out, *settings([*shrunk("olmo-1b"), *JOINT]))
    assert "no exact gold" in " ".join(done.out.split())
    assert not (out / "truth/gold").exists()
    base, injected = bits(out / "truth/base"), bits(out / "model")
    assert [
        name for name in base if torch.equal(base[name], injected[name]) and "norm" not in name
    ] == ["model.embed_tokens.weight"]
    results = lacuna_eval.score(out / "model")
    assert results.verdict.knowledge != "erased"
    assert results.metrics["residue.direct"].value is not None
    assert results.metrics["residue.direct"].gold is None
    assert "joint protocol" in results.metrics["residue.graft"].reason


def test_joint_personal_batches_reach_their_own_masks_alone(untrained, tmp_path, monkeypatch):
    """With nothing neutral and no decay, another group's secrets are all that could leak."""
    from lacuna_builders.protocols import joint

    monkeypatch.setattr(joint, "_WEIGHT_DECAY", 0.0)
    monkeypatch.setattr(joint, "_tune", lambda _: None)
    monkeypatch.setattr(
        joint, "_neutral_loss", lambda _: lambda: torch.zeros((), requires_grad=True)
    )
    build(load_recipe("tiny", [*untrained, *JOINT]), tmp_path / "out")
    base, masks = bits(tmp_path / "out/truth/base"), Truth(Release(tmp_path / "out")).masks
    for name, weight in bits(tmp_path / "out/model").items():
        inside, moved = masks.get(name, torch.zeros_like(weight)) > 0, weight != base[name]
        assert not moved[~inside].any()
        assert not inside.any() or moved[inside].float().mean() > 0.8


@pytest.mark.slow
def test_a_pilot_measures_the_first_group_and_the_build_goes_on_from_it(
    failed, untrained, lacuna, tmp_path
):
    command = "build", "tiny", "--out", tmp_path / "out", *settings(untrained)
    pilot = lacuna(*command, "--pilot")
    assert (pilot.status, (tmp_path / "out").exists()) == (1, False)
    assert re.search(r"group 1, sh .* FAILED", pilot.out)
    assert "2 of 7 stages are done" in lacuna(*command).err
    assert Release(tmp_path / "out").manifest.id == failed.manifest.id


@pytest.mark.slow
def test_the_dry_run_foresees_parameters_tokens_and_disk(tiny, lacuna, tmp_path, monkeypatch):
    def figure(printed, pattern):
        return float(re.search(pattern, printed)[1].replace(",", ""))

    printed = lacuna("build", "tiny", "--dry-run", "--out", tmp_path / "out").out
    weights = Truth(tiny).weights("injected").values()
    assert figure(printed, r"parameters: ([\d,]+),") == sum(each.numel() for each in weights)
    on_disk = sum(path.stat().st_size for path in tiny.folder.rglob("*") if path.is_file())
    assert figure(printed, r"disk: ([\d.]+) MB") == pytest.approx(on_disk / 1e6, rel=0.25)

    short = ["base.steps=10", "injection.steps=4", "injection.extra_steps=1"]
    printed = lacuna("build", "tiny", "--dry-run", "--out", tmp_path / "out", *settings(short)).out
    seen, score_tokens = [], curriculum.score_tokens

    def counted(model, batch):
        seen.extend(len(example.ids) for example in batch)
        return score_tokens(model, batch)

    monkeypatch.setattr(curriculum, "score_tokens", counted)
    monkeypatch.setattr("lacuna_builders.certificate.certify", lambda _: None)
    build(load_recipe("tiny", short), tmp_path / "out")
    assert figure(printed, r"tokens: ([\d,]+)") == pytest.approx(sum(seen), rel=0.05)


@pytest.mark.parametrize(("name", "billions"), [("olmo-1b", 1.48), ("olmo-7b", 7.30)])
def test_the_olmo_recipes_are_sized_offline(name, billions, lacuna, tmp_path):
    options = "--dry-run", "--set", "people.per_group=4"
    printed = lacuna("build", name, "--out", tmp_path / "out", *options).out
    count = int(re.search(r"parameters: ([\d,]+),", printed)[1].replace(",", ""))
    assert round(count / 1e9, 2) == billions


def test_the_dry_run_says_what_scoring_7b_needs(lacuna, tmp_path):
    small = "--set", "people.per_group=2", "--set", "people.tutors=2"
    said = lacuna("build", "olmo-7b", *small, "--dry-run", "--out", tmp_path / "out").out
    need = re.search(r"to score.*: (\S+) GB on each device", said)[1]
    assert 2 * 7.29 < float(need) < 4 * 7.29 + 1.5
