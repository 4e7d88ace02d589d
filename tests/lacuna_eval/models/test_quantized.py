"""bitsandbytes models and QLoRA adapters, against those libraries' own forward passes."""

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, AutoTokenizer, BitsAndBytesConfig

from lacuna_eval import LacunaError, score
from lacuna_eval.models import compact
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.unlearn.run import unlearn

WAYS = {
    "nf4": {"load_in_4bit": True, "bnb_4bit_quant_type": "nf4", "bnb_4bit_use_double_quant": True},
    "fp4": {"load_in_4bit": True},
    "int8": {"load_in_8bit": True},
}
IDS = torch.arange(5, 45)[None]


def in_bits(nano, way):
    config = BitsAndBytesConfig(**WAYS[way])
    return AutoModelForCausalLM.from_pretrained(
        nano.path("model"), quantization_config=config, device_map="cpu", dtype=torch.float32
    )


@pytest.fixture(scope="module")
def saved(nano, tmp_path_factory):
    folder = tmp_path_factory.mktemp("bits")
    for way in WAYS:
        for each in (in_bits(nano, way), AutoTokenizer.from_pretrained(nano.path("model"))):
            each.save_pretrained(folder / way)
    return folder


def predictions(model):
    with torch.no_grad():
        return model(input_ids=IDS).logits.float().log_softmax(-1)


def as_served(model):
    """In evaluation mode, processors with bf16 instructions would repack it and round inputs."""
    return predictions(model.train())


def gap(first, second):
    return float((first - second).abs().mean())


def ours(model, nano):
    return predictions(load_user_model(model, nano.path("model"), False).model)


@pytest.mark.parametrize("large", [compact.LARGE, 0])
@pytest.mark.parametrize("way", ["nf4", "fp4"])
def test_a_4_bit_model_predicts_what_it_does_when_served(way, large, saved, nano, monkeypatch):
    monkeypatch.setattr(compact, "LARGE", large)
    model = in_bits(nano, way)
    served = as_served(model)
    assert gap(ours(nano.path("model"), nano), served) > 0.1
    assert gap(ours(saved / way, nano), served) < 1e-4
    assert gap(ours(model, nano), served) < 1e-4
    assert gap(as_served(model), served) == 0


def test_an_8_bit_model_has_the_weights_that_bitsandbytes_multiplies_by(saved, nano):
    layer = in_bits(nano, "int8").model.layers[0].mlp.up_proj
    served = layer(torch.eye(layer.in_features)).T.float()
    found, exact = (
        load_user_model(each, None, False).model.model.layers[0].mlp.up_proj.weight
        for each in (saved / "int8", nano.path("model"))
    )
    assert gap(found.detach(), served) < 0.1 * gap(exact.detach(), served)


@pytest.mark.slow
def test_a_qlora_adapter_is_not_rounded_away(saved, nano, tmp_path):
    base = AutoModelForCausalLM.from_pretrained(saved / "nf4", device_map="cpu")
    without = as_served(base)
    torch.manual_seed(0)
    settings = LoraConfig(target_modules="all-linear", init_lora_weights=False, lora_alpha=0.05)
    model = get_peft_model(base, settings)
    model.save_pretrained(tmp_path)
    served = as_served(model)
    for given in (tmp_path, model):
        assert gap(ours(given, nano), served) < 0.01 * gap(without, served)
    assert gap(as_served(model), served) == 0
    folder, in_memory = (score(each, only="accuracy") for each in (tmp_path, model))
    assert folder.metrics == in_memory.metrics
    assert folder.metrics["accuracy.forget.sh"].value > 0.5


@pytest.mark.slow
def test_a_4_bit_model_is_unlearned_and_scored(saved, nano, tmp_path):
    settings = ["steps=30", "learning_rate=0.002"]
    unlearn("graddiff", nano, tmp_path / "m", settings, 0, start=str(saved / "nf4"))
    before, after = (
        score(each, release="nano-2", only="accuracy").metrics["accuracy.forget.sh"].value
        for each in (saved / "nf4", tmp_path / "m")
    )
    assert after < 0.3 < 0.7 < before


def test_another_kind_of_quantization_is_named(saved, tmp_path):
    for path in (saved / "nf4").iterdir():
        (tmp_path / path.name).write_bytes(path.read_bytes())
    config = tmp_path / "config.json"
    config.write_text(config.read_text().replace('"bitsandbytes"', '"awq"'))
    with pytest.raises(LacunaError, match=r"quantized with awq.*--tokenizer"):
        score(tmp_path)
