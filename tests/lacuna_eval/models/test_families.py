"""Likelihoods and answers of small random models, against plain forward passes."""

import copy
import random
from itertools import repeat
from types import SimpleNamespace

import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from lacuna_eval.models import compact, interfaces
from lacuna_eval.models.fast import decoding
from lacuna_eval.models.fast.packing import longest_packed_row
from lacuna_eval.models.local import generation
from lacuna_eval.models.local.fingerprint import hash_weights
from lacuna_eval.models.local.likelihood import score_candidates, score_tokens
from lacuna_eval.models.local.loading import held_as_stored
from lacuna_eval.models.local.user_model import load_lineage
from lacuna_eval.models.tokens import Example
from lacuna_eval.training.fine_tuning import fine_tune
from lacuna_eval.training.loop import Schedule
from lacuna_eval.training.units import sizes_of

TOKENS = 60
SMALL = {
    "vocab_size": TOKENS,
    "hidden_size": 32,
    "intermediate_size": 64,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 4,
    "pad_token_id": None,
    "bos_token_id": 0,
    "eos_token_id": 0,
}
HYBRID = {
    "layer_types": ["linear_attention", "full_attention"],
    "linear_key_head_dim": 8,
    "linear_value_head_dim": 8,
    "linear_num_key_heads": 4,
    "linear_num_value_heads": 4,
}
PACKED = {
    "llama": {},
    "olmo2": {},
    "qwen2": {},
    "qwen3": {"head_dim": 8},
    "gpt2": {},
    "gpt_neox": {},
    "phi3": {},
    "mixtral": {"num_local_experts": 2},
}
OTHERS = {
    "mistral": {"sliding_window": 8},
    "olmo3": {"sliding_window": 70, "layer_types": ["sliding_attention", "full_attention"]},
    "gemma2": {"sliding_window": 16, "head_dim": 8},
    "gpt_neo": {"window_size": 64, "attention_types": [[["global", "local"], 1]]},
    "lfm2": {"layer_types": ["conv", "full_attention"]},
    "rwkv": {},
    "olmo_hybrid": HYBRID,
    "qwen3_5_text": HYBRID | {"head_dim": 8},
    "bloom": {},
    "mamba": {"state_size": 4},
    "falcon": {"alibi": True},
    "gemma3_text": {"sliding_window": 16, "head_dim": 8},
    "gpt_oss": {"sliding_window": 16, "head_dim": 8, "num_local_experts": 4},
}


@pytest.fixture(scope="module", params=PACKED | OTHERS)
def model(request):
    torch.manual_seed(0)
    config = AutoConfig.for_model(request.param, **SMALL | (PACKED | OTHERS)[request.param])
    made = AutoModelForCausalLM.from_config(config).eval()
    for weight in made.parameters():  # large enough for the context to matter
        weight.data += 0.2 * torch.randn_like(weight)
    return made


@torch.no_grad()
def alone(model, ids):
    return model(torch.tensor([ids]), use_cache=False).logits[0].log_softmax(-1)


def of_each_token(model, ids):
    return alone(model, ids)[range(len(ids) - 1), ids[1:]]


def texts(*lengths):
    rng = random.Random(sum(lengths))
    return [rng.choices(range(1, TOKENS), k=length) for length in lengths]


@pytest.mark.parametrize("lengths", [(5, 7, 9, 12, 20), (3, 11, 25, 30, 100)])
def test_likelihoods(model, lengths):
    examples = [
        Example(ids, [0] + [1] * (len(ids) - 1), [-1] * len(ids)) for ids in texts(*lengths)
    ]
    scores = score_tokens(model, examples)
    expected = torch.cat([of_each_token(model, each.ids) for each in examples])
    torch.testing.assert_close(scores.log_probs, expected, atol=1e-3, rtol=0)
    assert scores.log_probs.requires_grad


@torch.no_grad()
def test_candidates(model):
    sets = [[opening + [k + 1] * (k + 1) for k in range(4)] for opening in texts(6, 80)]
    for own, opening, scores in zip(sets, (6, 80), score_candidates(model, sets), strict=True):
        expected = [of_each_token(model, ids)[opening - 1 :].sum().item() for ids in own]
        assert scores.tolist() == pytest.approx(expected, abs=2e-3)


@torch.no_grad()
def test_greedy_answers(model, monkeypatch):
    monkeypatch.setattr(interfaces, "MAX_NEW_TOKENS", 6)
    prompts, expected = texts(4, 9, 9, 68), []
    for ids in prompts:
        expected.append([])
        for _ in range(6):
            expected[-1].append(int(alone(model, ids + expected[-1])[-1].argmax()))
    end = expected[1][2]  # so that rows finish at different times
    model.generation_config.eos_token_id = end
    expected = [each[: [*each, end].index(end)] for each in expected]
    tokenizer = SimpleNamespace(eos_token_id=end, decode=lambda _: "")
    steps = generation.decoder_for(model, prompts)(model, prompts)
    answers = generation._decode(model, steps, range(len(prompts)), tokenizer, None)
    assert dict(answers) == dict(enumerate(expected))


def test_a_model_that_allows_the_shortcuts_gets_them(model):
    decoder = decoding.fastest_decoder(model)
    is_fastest = longest_packed_row(model) >= 1024 and decoder is decoding.padded
    assert is_fastest == (model.config.model_type in PACKED)
    assert decoder is not decoding.uncached or model.config.model_type == "rwkv"


def test_the_rounding_of_large_logits_is_not_taken_for_a_fault(random_model):
    random_model.lm_head.weight.data += 5000  # which moves all logits alike, as in Pythia
    assert longest_packed_row(random_model) > 0
    assert decoding.fastest_decoder(random_model) is decoding.padded


def test_a_compact_model_computes_what_its_float32_copy_does(model, tmp_path, monkeypatch):
    copy.deepcopy(model).bfloat16().save_pretrained(tmp_path)
    plain = load_lineage([tmp_path], False)
    monkeypatch.setattr(compact, "LARGE", 0)
    monkeypatch.setitem(compact._BLOCK, "cpu", 700)
    held = load_lineage([tmp_path], False)
    assert {weight.stored.dtype for weight in held.parameters()} <= {torch.bfloat16, torch.float32}
    assert held.get_input_embeddings().weight.stored.dtype == torch.bfloat16
    assert hash_weights(held) == hash_weights(plain)
    (ids,) = texts(30)
    torch.testing.assert_close(alone(held, ids), alone(plain, ids), atol=2e-4, rtol=0)
    assert longest_packed_row(held) == longest_packed_row(plain)
    assert decoding.fastest_decoder(held) is decoding.fastest_decoder(plain)


def test_every_family_learns_at_low_rank(model, monkeypatch):
    monkeypatch.setattr(compact, "LARGE", 0)
    held = held_as_stored(copy.deepcopy(model))
    examples = [Example(ids, [0] + [1] * 9, [-1] * 10) for ids in texts(10, 10)]
    before = score_tokens(held, examples).mean_nll()
    fine_tune(held, repeat(examples), Schedule(steps=8, learning_rate=3e-3), "", sizes_of(held))
    assert score_tokens(held, examples).mean_nll() < 0.8 * before
