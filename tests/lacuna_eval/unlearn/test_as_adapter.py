"""When the original is a LoRA adapter, unlearning gives an adapter on the same base."""

import json

import pytest
import torch
from peft import AutoPeftModelForCausalLM, LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, GPT2Config, GPT2LMHeadModel

from lacuna_builders.kits.forms import our_forms
from lacuna_builders.kits.plant import plant
from lacuna_builders.question_set import ANY_PRETRAINED
from lacuna_eval.models.local.user_model import describe_model, load_user_model
from lacuna_eval.unlearn import run


@pytest.fixture(scope="module")
def kit(tmp_path_factory):
    plant(
        out := tmp_path_factory.mktemp("kit") / "kit", our_forms(False), 2, (1,), 0, ANY_PRETRAINED
    )
    return out


@pytest.mark.parametrize(
    ("family", "method", "options", "rank"),
    [
        ("olmo", "simnpo", {}, 4),
        ("olmo", "npo_sam", {"use_rslora": True}, 4),
        ("olmo", "simnpo", {"modules_to_save": ["norm"]}, 4),
        ("olmo", "tv", {}, 8),
        ("olmo", "rmu", {}, None),
        ("gpt2", "simnpo", {"fan_in_fan_out": True}, 4),
    ],
)
def test_the_adapter_is_the_model_that_the_method_made(
    family, method, options, rank, kit, nano, lacuna, tmp_path, monkeypatch
):
    torch.manual_seed(0)
    base, tokenizer = nano.path("truth/base"), AutoTokenizer.from_pretrained(nano.path("model"))
    if family == "gpt2":
        config = GPT2Config(vocab_size=len(tokenizer), n_embd=32, n_layer=1, n_head=2)
        GPT2LMHeadModel(config).save_pretrained(base := tmp_path / "base")
    config = LoraConfig(
        r=4, target_modules="all-linear", init_lora_weights=False, lora_alpha=0.5, **options
    )
    for each in (
        get_peft_model(AutoModelForCausalLM.from_pretrained(base, dtype="float32"), config),
        tokenizer,
    ):
        each.save_pretrained(original := tmp_path / "original")
    made, save = {}, run.save_adapter
    monkeypatch.setattr(
        run, "save_adapter", lambda m, *a: (made.update(m.model.state_dict()), save(m, *a))
    )

    settings = "--set", "steps=3", "--set", "learning_rate=1e-3", "--out", (out := tmp_path / "out")
    done = lacuna("unlearn", method, "--questions", kit, "--original", original, *settings)
    assert done.status == 0, done.err
    config = json.loads((out / "adapter_config.json").read_text())
    assert config["base_model_name_or_path"] == str(base) and not list(out.glob("model*"))
    assert config["r"] == rank if rank else config["r"] > 4
    before, after = (
        AutoPeftModelForCausalLM.from_pretrained(each, dtype="float32")
        .merge_and_unload()
        .state_dict()
        for each in (original, out)
    )
    assert max((made[name] - before[name]).abs().max() for name in made) > 1e-4
    assert max((made[name] - after[name]).abs().max() for name in made) < 2e-6
    assert describe_model(out, load_user_model(out, None, False)).method.name == method
