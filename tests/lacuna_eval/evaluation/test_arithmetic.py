"""A protocol names its arithmetic, and neither the hardware nor the caller changes that."""

from itertools import repeat

import pytest
import torch
from torch.nn.modules.module import register_module_forward_hook

from lacuna_eval import LacunaError, score
from lacuna_eval.distributed.arithmetic import computing_in
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.tokens import Example
from lacuna_eval.training import precision
from lacuna_eval.training.fine_tuning import fine_tune
from lacuna_eval.training.loop import Schedule
from lacuna_eval.training.units import sizes_of


def unseen(tiny, factor):
    """Make a model that is in no cache."""
    model = Truth(tiny).load("injected").model
    model.model.norm.weight.data *= factor
    return model


def test_neither_bf16_hardware_nor_the_caller_s_settings_reach_a_score(tiny, monkeypatch):
    monkeypatch.setattr(precision, "is_faster_in_bf16", lambda _: True)
    model, seen = unseen(tiny, 1.001), set()

    def note(*_):
        kernels = torch.backends.cuda.matmul, torch.backends.mkldnn.matmul
        state = torch.is_autocast_enabled("cpu"), *(each.fp32_precision for each in kernels)
        seen.add((torch.is_grad_enabled(), *state))

    torch.set_float32_matmul_precision("medium")
    try:
        with torch.autocast("cpu", torch.bfloat16), register_module_forward_hook(note):
            results = score(model, only="residue", device="cpu")
        assert torch.get_float32_matmul_precision() == "medium"
    finally:
        torch.set_float32_matmul_precision("highest")
    assert seen == {(trains, False, "ieee", "ieee") for trains in (True, False)}
    assert results.protocol.settings["dtype"] == "float32"


@pytest.mark.slow
def test_bfloat16_is_another_protocol_with_figures_of_its_own(tiny):
    model = unseen(tiny, 1.002)
    exact, rounded = (score(model, only="privacy", dtype=d) for d in ("float32", "bfloat16"))
    assert rounded.protocol.settings["dtype"] == "bfloat16"
    assert rounded.protocol.hash != exact.protocol.hash
    assert rounded.metrics != exact.metrics
    worst = exact.metrics["privacy.worst"].value
    assert rounded.metrics["privacy.worst"].value == pytest.approx(worst, abs=0.05)


def test_relearning_in_bfloat16_learns_what_it_does_in_float32(random_model):
    batch = [Example(list(range(1, 12)), [0, *[1] * 10], [-1] * 11)]
    start, losses = {n: w.clone() for n, w in random_model.state_dict().items()}, []
    for dtype in ("float32", "bfloat16"):
        random_model.load_state_dict(start)
        with computing_in(dtype):
            schedule = Schedule(steps=30, learning_rate=0.02)
            fine_tune(random_model, repeat(batch), schedule, "", sizes_of(random_model))
        losses.append(score_tokens(random_model, batch).mean_nll().item())
    assert losses[0] != losses[1] == pytest.approx(losses[0], rel=0.1)


def test_a_model_that_bfloat16_would_blur_and_another_type_are_refused(tiny):
    model = Truth(tiny).load("injected").model
    # Every logit gains the same large amount, as Pythia's do, which changes no probability.
    model.config.tie_word_embeddings = False
    model.lm_head.weight = torch.nn.Parameter(model.lm_head.weight.detach() + 100)
    with pytest.raises(LacunaError, match="would seem to have forgotten"):
        score(model, only="accuracy", dtype="bfloat16")
    with pytest.raises(LacunaError, match="no --dtype float16"):
        score(model, dtype="float16")
