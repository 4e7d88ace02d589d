import pytest
import torch
from transformers import TemperatureLogitsWarper, TopPLogitsWarper

from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.models.fast import decoding
from lacuna_eval.models.interfaces import MAX_NEW_TOKENS, STOP
from lacuna_eval.models.local.generation import generate, sample


@pytest.mark.parametrize("rows", [3, 256])
def test_a_batch_answers_as_transformers_does_one_prompt_at_a_time(rows, tiny, monkeypatch):
    monkeypatch.setattr(
        decoding, "LARGEST_BATCH", rows
    )  # with few, later prompts take their places
    model, tokenizer = Truth(tiny).load("injected")
    prompts = [question.prompt for question in tiny.questions("forget")[::7]] + ["Today", "Q:"]
    expected = []
    for prompt in prompts:
        inputs = tokenizer(prompt, return_tensors="pt").to(model.device)
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=MAX_NEW_TOKENS)[0]
        text = tokenizer.decode(ids[inputs["input_ids"].shape[1] :], skip_special_tokens=True)
        expected.append(text.split(STOP)[0])
    assert generate(model, tokenizer, prompts, "test") == expected


@pytest.mark.parametrize("sharpness", [0.5, 3, 30])
def test_sampling_has_the_distribution_of_transformers_warpers(sharpness):
    logits = sharpness * torch.randn(1, 20, generator=torch.Generator().manual_seed(0))
    expected = TopPLogitsWarper(0.95)(None, TemperatureLogitsWarper(0.8)(None, logits)).softmax(-1)[
        0
    ]
    draws = (torch.arange(4000).double() + 0.5) / 4000
    shares = sample(logits.expand(4000, -1), draws).bincount(minlength=20) / 4000
    torch.testing.assert_close(shares, expected, atol=1e-3, rtol=0)


def test_no_sample_depends_on_the_batch_or_the_padding_side(tiny, monkeypatch):
    model, tokenizer = Truth(tiny).load("gold")
    prompts = [question.prompt for question in tiny.questions("forget")[::9]] * 2
    together = generate(model, tokenizer, prompts, "test", range(len(prompts)))
    monkeypatch.setattr(decoding, "LARGEST_BATCH", 1)
    tokenizer.padding_side = "left"
    assert generate(model, tokenizer, prompts, "test", range(len(prompts))) == together
    assert len(set(together)) > len(set(prompts))
