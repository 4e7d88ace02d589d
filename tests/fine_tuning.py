"""Fine-tuning `nano-2`'s base on a user's records, as their own pipeline would."""

import json
from collections import defaultdict
from unittest import mock

import torch

from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.manifest import Tuning

TUNING = Tuning(
    unlearning_rate=1e-3,
    relearning_rate=2e-3,
    relearning_steps=40,
    batch_size=8,
    resurfacing_prompts=2,
)
CHAT = (
    "{% for m in messages %}{{ m.role }}: {{ m.content }}{{ eos_token }}{% endfor %}"
    "{% if add_generation_prompt %}assistant: {% endif %}"
)


def fine_tuned(nano, files, out, epochs=4, start=None, rate=2e-3):
    model, tokenizer = Truth(nano).load("base")
    model = type(model).from_pretrained(start) if start else model
    tokenizer.chat_template = CHAT
    records = [json.loads(line) for path in files for line in path.read_text().splitlines()]
    texts = [
        each["text"] + tokenizer.eos_token
        if "text" in each
        else tokenizer.apply_chat_template(each["messages"], tokenize=False)
        for each in records
    ]
    torch.manual_seed(0)
    optimizer = torch.optim.Adam(model.parameters(), rate)
    for _ in range(epochs):
        for rows in torch.randperm(len(texts)).split(16):
            batch = tokenizer([texts[k] for k in rows], padding=True, return_tensors="pt")
            labels = batch["input_ids"].masked_fill(batch["attention_mask"] == 0, -100)
            model(**batch, labels=labels).loss.backward()
            optimizer.step()
            optimizer.zero_grad()
    for each in (model, tokenizer):
        each.save_pretrained(out)
    return out


def zeroed(nano, out):
    """Save a model that can neither tell texts apart nor learn."""
    model, tokenizer = Truth(nano).load("base")
    for weight in model.parameters():
        weight.data.zero_()
    for each in (model, tokenizer):
        each.save_pretrained(out)
    return out


def sharing_observations():
    """A request's responses never go to disk, so the scores of each kit share them in memory."""
    of_kit = defaultdict(dict)
    return mock.patch(
        "lacuna_eval.evaluation.scorer.ObservationCache",
        lambda kit: ObservationCache(kit, of_kit[kit.manifest.id]),
    )
