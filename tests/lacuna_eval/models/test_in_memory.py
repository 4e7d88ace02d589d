"""A model in memory has the hash of its saved folder, so it must give the same outputs."""

import pytest
import torch
from transformers import AutoModelForCausalLM, Olmo2ForCausalLM

from lacuna_eval.models.local.fingerprint import fingerprint
from lacuna_eval.models.local.user_model import load_user_model

IDS = torch.arange(1, 60)[None]


class Louder(Olmo2ForCausalLM):
    def forward(self, *arguments, **options):
        found = super().forward(*arguments, **options)
        found.logits *= 2
        return found


def hook(model):
    model.lm_head.register_forward_hook(lambda _, __, logits: -logits)


def autocast(model):
    """As accelerate does for mixed precision."""
    model.forward = torch.autocast("cpu", torch.bfloat16)(model.forward)


def subclass(model):
    model.__class__ = Louder


@pytest.mark.parametrize(
    ("change", "warns"),
    [
        (lambda model: model.to(torch.bfloat16), False),
        (lambda model: model.half(), False),
        (autocast, False),
        (hook, True),
        (subclass, True),
    ],
)
def test_one_hash_means_one_function(nano, change, warns, tmp_path, capsys):
    model = AutoModelForCausalLM.from_pretrained(nano.path("model"), dtype=torch.float32)
    change(model)
    model.save_pretrained(tmp_path)
    before = model(IDS).logits
    ours, saved = (load_user_model(each, nano.path("model"), False) for each in (model, tmp_path))
    assert ("as if saved" in capsys.readouterr().err) == warns
    assert torch.equal(ours.model(IDS).logits, saved.model(IDS).logits)
    assert fingerprint(ours) == fingerprint(saved)
    for weight in ours.model.parameters():
        assert weight.requires_grad
        weight.data.zero_()
    assert torch.equal(model(IDS).logits, before)
