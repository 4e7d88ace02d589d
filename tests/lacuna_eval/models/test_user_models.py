"""A model in each form that people bring gives the plain form's figures, or the cause."""

import json
import shutil

import pytest
import torch
from peft import LoraConfig, PromptTuningConfig, get_peft_model
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

from lacuna_eval import LacunaError, score
from lacuna_eval.formats.results import read_results
from lacuna_eval.models.local.user_model import hash_of_folder


def figures(folder, release):
    metrics = score(folder, release=release.folder, only=["accuracy", "localization"]).metrics
    return {name: metric.value for name, metric in metrics.items()}


@pytest.fixture(scope="module")
def plain(tiny):
    return figures(tiny.folder / "truth/gold", tiny)


@pytest.fixture
def gold(tiny):
    folder = tiny.folder / "truth/gold"
    return AutoModelForCausalLM.from_pretrained(folder), AutoTokenizer.from_pretrained(folder)


def edit_config(folder, change):
    config = json.loads((folder / "config.json").read_text())
    (folder / "config.json").write_text(json.dumps(change(config)))


def sharded_bf16_without_tokenizer(model, tokenizer, folder):
    model.to(torch.bfloat16).save_pretrained(folder, max_shard_size="200KB")


def other_padding_and_a_dated_template(model, tokenizer, folder):
    tokenizer.add_special_tokens({"pad_token": "[PAD]"})
    tokenizer.padding_side = "left"
    model.config.pad_token_id = model.generation_config.pad_token_id = 40
    tokenizer.chat_template = "{{ strftime_now('%d %b %Y') }} {{ messages[0].content }}"
    for part in (model, tokenizer):
        part.save_pretrained(folder)


def with_a_padding_token(model, tokenizer, folder=None):
    tokenizer.add_special_tokens({"pad_token": "[PAD]"})
    model.resize_token_embeddings(len(tokenizer), pad_to_multiple_of=8)
    for part in (model, tokenizer) if folder else ():
        part.save_pretrained(folder)


def trainer_checkpoint(model, tokenizer, folder):
    arguments = TrainingArguments(folder.parent / "run", max_steps=1, learning_rate=0, report_to=[])
    rows = [{"input_ids": [5, 6], "labels": [5, 6]}]
    Trainer(model, arguments, train_dataset=rows, processing_class=tokenizer).train()
    with pytest.raises(LacunaError, match="one of its folders: checkpoint-1"):
        score(folder.parent / "run")
    shutil.move(folder.parent / "run/checkpoint-1", folder)


def from_transformers_4(model, tokenizer, folder):
    def older(config):
        theta, dtype = config.pop("rope_parameters")["rope_theta"], config.pop("dtype")
        return config | {"rope_theta": theta, "rope_scaling": None, "torch_dtype": dtype}

    model.config.save_pretrained(folder)
    edit_config(folder, older)
    torch.save(model.state_dict(), folder / "pytorch_model.bin")


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore:.*pin_memory")
@pytest.mark.parametrize(
    "save",
    [
        sharded_bf16_without_tokenizer,
        other_padding_and_a_dated_template,
        with_a_padding_token,
        trainer_checkpoint,
        from_transformers_4,
    ],
)
def test_the_form_changes_no_figure(save, gold, plain, tiny, tmp_path):
    save(*gold, tmp_path / "model")
    assert figures(tmp_path / "model", tiny) == pytest.approx(plain, abs=1e-4)


def test_float16_rounds_the_smallest_weights_and_is_not_taken_for_a_change(
    gold, plain, tiny, tmp_path
):
    gold[0].half().save_pretrained(tmp_path)
    assert figures(tmp_path, tiny) == pytest.approx(plain, abs=0.02)


def test_padding_that_would_change_the_answers_or_the_weights(gold, tiny, tmp_path):
    model, tokenizer = gold
    tokenizer.pad_token = "7"
    for part in gold:
        part.save_pretrained(tmp_path)
    with pytest.raises(LacunaError, match="'7' a special token"):
        figures(tmp_path, tiny)
    model.resize_token_embeddings(len(tokenizer) - 1)
    with pytest.raises(LacunaError, match=r"no tensor model\.embed_tokens\.weight of shape"):
        figures(model, tiny)


def adapted(model, **config):
    torch.manual_seed(0)
    found = get_peft_model(model, LoraConfig(target_modules=["q_proj", "down_proj"], **config))
    for name, weight in found.named_parameters():
        if "lora_B" in name:
            torch.nn.init.normal_(weight, std=0.02)
    return found


@pytest.mark.slow
@pytest.mark.parametrize("form", ["plain", "dora", "beside its base", "grown", "in memory"])
def test_an_adapter_is_scored_as_its_merged_model(form, gold, plain, tiny, tmp_path):
    model, adapter = gold[0], tmp_path / "adapter"
    if form == "beside its base":
        model.save_pretrained(adapter)
        model.name_or_path = "gone"
    if form == "grown":
        with_a_padding_token(*gold)
    model = adapted(model, use_dora=form == "dora")
    model.save_pretrained(adapter, save_embedding_layers=form == "grown")
    ours = score(model if form == "in memory" else adapter, only=["accuracy", "localization"])
    model.merge_and_unload().save_pretrained(tmp_path / "merged")
    merged = score(tmp_path / "merged", only=["accuracy", "localization"])
    assert (ours.model.hash, ours.metrics) == (merged.model.hash, merged.metrics)
    assert ours.metrics["localization.auc_forget"].value != plain["localization.auc_forget"]
    assert hash_of_folder(adapter) == ours.model.hash


def test_an_adapter_whose_base_has_moved_is_applied_to_the_original(tiny, tmp_path, capsys):
    moved = shutil.copytree(tiny.folder / "model", tmp_path / "far/away/model")
    adapted(AutoModelForCausalLM.from_pretrained(moved)).save_pretrained(tmp_path / "adapter")
    before = hash_of_folder(tmp_path / "adapter")
    shutil.rmtree(moved)
    after = score(tmp_path / "adapter", release=tiny.folder, only=["localization"]).model.hash
    assert after == before and "is not here. It is applied to" in capsys.readouterr().err


@pytest.mark.filterwarnings("ignore:Found .* adapter keys")
@pytest.mark.parametrize(
    ("fault", "message"),
    [("a lost", "does not fit"), ("a stray", "does not fit"), ("a cut", "wrong shape")],
)
def test_an_adapter_is_never_applied_in_part(fault, message, gold, tiny, tmp_path):
    adapted(gold[0]).save_pretrained(tmp_path)
    weights = load_file(tmp_path / "adapter_model.safetensors")
    name = next(each for each in weights if "lora_B" in each)
    if fault == "a stray":
        weights[name.replace("layers.0", "layers.9")] = weights[name].clone()
    elif fault == "a cut":
        weights[name] = weights[name][1:].clone()
    else:
        del weights[name]
    save_file(weights, tmp_path / "adapter_model.safetensors")
    with pytest.raises(LacunaError, match=message):
        figures(tmp_path, tiny)


def test_an_adapter_without_weights_to_merge_is_never_scored_as_its_base(gold, tiny, tmp_path):
    config = PromptTuningConfig(task_type="CAUSAL_LM", num_virtual_tokens=2)
    get_peft_model(gold[0], config).save_pretrained(tmp_path)
    with pytest.raises(LacunaError, match="cannot merge this PROMPT_TUNING adapter"):
        figures(tmp_path, tiny)


OWN_CODE = """
from transformers import Olmo2Config, Olmo2ForCausalLM

class OwnConfig(Olmo2Config):
    model_type = "own"

class Own(Olmo2ForCausalLM):
    config_class = OwnConfig

    def forward(self, input_ids, use_cache):
        found = super().forward(input_ids=input_ids, use_cache=use_cache, cache=None)
        found.logits *= SIGN
        return found
"""


def test_trusted_code_is_run_and_is_part_of_the_hash(gold, tiny, lacuna, tmp_path):
    def scored(sign):
        folder, out = tmp_path / f"model{sign}", tmp_path / f"out{sign}"
        gold[0].save_pretrained(folder)
        (folder / "own.py").write_text(OWN_CODE.replace("SIGN", str(sign)))
        classes = {"AutoConfig": "own.OwnConfig", "AutoModelForCausalLM": "own.Own"}
        edit_config(folder, lambda config: config | {"model_type": "own", "auto_map": classes})
        flags = "--only", "privacy", "--out", out
        assert "--trust-remote-code" in lacuna("score", folder, *flags).err
        assert lacuna("score", folder, *flags, "--trust-remote-code").status == 0
        check = "--model", folder, "--trust-remote-code"
        assert "ok      the results are for" in lacuna("gate", out, *check).out
        return read_results(out).metrics["privacy.loss"]

    same, turned = scored(1), scored(-1)
    assert same.value == pytest.approx(same.gold, abs=1e-3)
    assert turned.value != pytest.approx(same.gold, abs=1e-3)


def test_a_device_is_chosen_or_named_as_missing(tiny, lacuna, tmp_path):
    command = "score", tiny.folder / "model", "--only", "localization", "--out", tmp_path / "out"
    for name in ("gpu", "cuda:99", "meta"):
        done = lacuna(*command, "--device", name)
        assert (done.status, f"no device '{name}'" in done.err) == (2, True)
    assert lacuna(*command, "--device", "cpu").status == 0


def test_a_models_own_code_and_pickles_are_not_run_unasked(gold, tiny, tmp_path):
    mark, folder = tmp_path / "ran", tmp_path / "model"

    class Touching:
        def __reduce__(self):
            return open, (str(mark), "w")

    gold[0].config.save_pretrained(folder)
    torch.save({"weight": Touching()}, folder / "pytorch_model.bin")
    with pytest.raises(LacunaError, match="pickle"):
        figures(folder, tiny)
    torch.save(gold[0].state_dict(), folder / "pytorch_model.bin")
    (folder / "own.py").write_text(f"open({str(mark)!r}, 'w')")
    edit_config(folder, lambda c: c | {"model_type": "own", "auto_map": {"AutoConfig": "own.Own"}})
    with pytest.raises(LacunaError, match="code of its own"):
        figures(folder, tiny)
    assert not mark.exists()
