"""An adapter is never scored on a model that it may not have been trained on."""

import json
import shutil

import pytest
import torch
from peft import LoraConfig, PeftModel, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer

from lacuna_eval import LacunaError, score
from lacuna_eval.models.local.adapter_base import check_base
from lacuna_eval.models.local.user_model import hash_of_folder
from lacuna_eval.release.opening import Release

load = AutoModelForCausalLM.from_pretrained


def new_adapter(model, seed=0):
    torch.manual_seed(seed)
    return get_peft_model(model, LoraConfig(r=8, lora_alpha=16, target_modules="all-linear"))


def renamed(adapter, base):
    config = json.loads((path := adapter / "adapter_config.json").read_text())
    path.write_text(json.dumps(config | {"base_model_name_or_path": str(base)}))
    return adapter


@pytest.fixture(scope="module")
def own(nano, lacuna, tmp_path_factory):
    """A user's facts, and the adapter that taught them to a base, which is their original."""
    folder, base = tmp_path_factory.mktemp("own"), nano.path("truth/base")
    rows = [f"Ada {name},code,{k}7{k}{k},retain" for k, name in enumerate("BCDEF")]
    lines = ["subject,relation,object,split", "Ada G,code,9090,forget", *rows]
    (folder / "facts.csv").write_text("\n".join(lines))
    assert lacuna("questions", folder / "facts.csv", "--out", folder / "set").status == 0
    data, tokenizer = Release(folder / "set"), AutoTokenizer.from_pretrained(base)

    def train(model, splits, name, steps=25):
        texts = [row.prompt + row.completion for each in splits for row in data.train(each)]
        batch = tokenizer(texts, padding=True, return_tensors="pt")
        labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
        optimizer = torch.optim.Adam([p for p in model.parameters() if p.requires_grad], 3e-3)
        for _ in range(steps):
            model(batch["input_ids"], labels=labels).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
        model.save_pretrained(folder / name)

    def original():
        return PeftModel.from_pretrained(load(base), folder / "original", is_trainable=True)

    train(new_adapter(load(base)), ("forget", "retain"), "original")
    train(original(), ["retain"], "continued", steps=3)
    train(new_adapter(load(base), seed=1), ["retain"], "retrained")
    train(new_adapter(original().merge_and_unload(), seed=2), ["retain"], "stacked", steps=10)
    return folder, data


@pytest.mark.parametrize("name", ["original", "continued", "retrained"])
def test_an_adapter_that_was_trained_on_the_base_goes_on_it(own, name):
    folder, data = own
    assert check_base(folder / name, folder / "original", data, False) is None


def test_a_stacked_adapter_is_refused_until_it_names_the_one_below(own, nano, tmp_path):
    folder, data = own
    stacked, original = shutil.copytree(folder / "stacked", tmp_path / "a"), folder / "original"
    for known in (data, None):
        with pytest.raises(LacunaError, match=f"base_model_name_or_path .* to {original} if"):
            check_base(stacked, original, known, False)
    check_base(renamed(stacked, original), original, data, False)
    expected = load(nano.path("truth/base"), dtype=torch.float32)
    for each in (original, stacked):
        expected = PeftModel.from_pretrained(expected, each).merge_and_unload()
    expected.save_pretrained(tmp_path / "merged")
    assert hash_of_folder(stacked) == hash_of_folder(tmp_path / "merged")


def test_an_untrained_adapter_that_names_the_base_has_forgotten_nothing(nano, tmp_path):
    new_adapter(load(nano.path("model"))).save_pretrained(tmp_path / "a")
    with pytest.raises(LacunaError, match="would seem to have forgotten"):
        score(renamed(tmp_path / "a", nano.path("truth/base")), only=["accuracy"])
    copy = shutil.copytree(nano.path("model"), tmp_path / "copy")
    direct = score(renamed(tmp_path / "a", copy), only=["accuracy"]).metrics["accuracy.forget.sh"]
    assert direct.value == direct.injected > 0.99


def test_adapters_that_name_each_other(own, tmp_path):
    one, other = (shutil.copytree(own[0] / "original", tmp_path / name) for name in "ab")
    renamed(renamed(one, other).with_name("b"), one)
    with pytest.raises(LacunaError, match="leads back to"):
        hash_of_folder(one)


@pytest.mark.parametrize("with_config", [False, True])
def test_a_value_head_beside_an_adapter_is_no_model(own, with_config, tmp_path):
    adapter = shutil.copytree(own[0] / "original", tmp_path / "a")
    torch.save({"v_head.summary.weight": torch.ones(1, 8)}, adapter / "pytorch_model.bin")
    if with_config:
        (adapter / "config.json").write_text('{"ppo_epochs": 4}')
    assert hash_of_folder(adapter) == hash_of_folder(own[0] / "original")


def test_a_value_head_in_a_whole_model_is_left_out(nano, tmp_path):
    model = load(nano.path("model"))
    weights = model.state_dict() | {"v_head.summary.weight": torch.ones(1, 8)}
    model.save_pretrained(tmp_path, state_dict=weights)
    assert hash_of_folder(tmp_path) == hash_of_folder(nano.path("model"))
