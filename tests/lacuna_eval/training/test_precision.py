import copy

import torch

from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.tokens import Example
from lacuna_eval.training import precision
from lacuna_eval.training.loop import Schedule, train


def test_a_model_whose_logits_bf16_would_blur_trains_in_float32(random_model, monkeypatch):
    """As Pythia does, the second adds about 1,000 to every logit, which changes no probability."""
    monkeypatch.setattr(precision, "is_faster_in_bf16", lambda _: True)
    shifted = copy.deepcopy(random_model)
    shifted.lm_head.bias = torch.nn.Parameter(torch.full((40,), 1000.0))

    def trained_in_bf16(model):
        seen, example = [], Example([1, 2, 3], [0, 1, 1], [-1] * 3)

        def loss():
            seen.append(torch.is_autocast_enabled("cpu"))
            return score_tokens(model, [example]).mean_nll()

        train(model, loss, Schedule(steps=1, learning_rate=1e-3), "")
        return seen

    assert (trained_in_bf16(random_model), trained_in_bf16(shifted)) == ([True], [False])
