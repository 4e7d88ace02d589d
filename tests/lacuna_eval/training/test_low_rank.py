import copy
from itertools import repeat

import pytest
import torch

from lacuna_eval.models import compact, footprint
from lacuna_eval.models.compact import Change, Compact
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.tokens import Example
from lacuna_eval.training.fine_tuning import fine_tune
from lacuna_eval.training.loop import Schedule
from lacuna_eval.training.units import sizes_of

_DRAWS = torch.Generator().manual_seed(0)
BATCH = [
    Example(torch.randint(40, (n,), generator=_DRAWS).tolist(), [0, *[k + 1] * (n - 1)], [-1] * n)
    for k, n in enumerate((90, 70, 30, 85))
]


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(compact, "LARGE", 0)
    monkeypatch.setitem(compact._BLOCK, "cpu", 50)


@pytest.mark.parametrize("is_turned", [False, True])
def test_a_product_and_its_gradients_are_those_of_the_whole_matrix(is_turned):
    torch.manual_seed(0)
    stored, inputs = torch.randn(23, 9).bfloat16(), torch.randn(2, 5, 23 if is_turned else 9)
    leaves = _, up, down = [
        e.requires_grad_() for e in (inputs, torch.randn(23, 2), torch.randn(2, 9))
    ]
    whole = stored.float() + 0.5 * up @ down
    expected = inputs @ (whole if is_turned else whole.T)
    found = Compact(stored, [Change(up, down, 0.5)]).times(inputs, is_turned)
    torch.testing.assert_close(found, expected)
    gradients = (torch.autograd.grad(each.sin().sum(), leaves) for each in (found, expected))
    torch.testing.assert_close(*gradients, atol=1e-4, rtol=1e-4)


def loss_after(model, sizes, steps=8):
    compact.make_compact(model := copy.deepcopy(model))
    if steps:
        fine_tune(model, repeat(BATCH), Schedule(steps=steps, learning_rate=0.02), "", sizes)
    return float(score_tokens(model, BATCH).mean_nll().detach())


def test_a_batch_in_parts_with_layers_run_again_has_the_same_gradients(random_model, monkeypatch):
    def gradients():
        found = []

        def recording(factors, rate):
            optimizer = torch.optim.SGD(factors, rate)
            optimizer.register_step_pre_hook(lambda *_: found.extend(f.grad + 0 for f in factors))
            return optimizer

        schedule, sizes = Schedule(steps=2, learning_rate=1e-3), sizes_of(random_model)
        fine_tune(copy.deepcopy(random_model), repeat(BATCH), schedule, "", sizes, recording)
        return torch.cat([each.flatten() for each in found])

    whole = gradients()
    monkeypatch.setattr(footprint, "allowance_for", lambda _: 1)
    assert 0 < (gradients() - whole).norm() < 1e-4 * whole.norm()


def test_rescaling_that_keeps_the_function_does_not_slow_the_learning(random_model):
    sizes, disguised = sizes_of(random_model), copy.deepcopy(random_model)
    for layer in disguised.model.layers:
        layer.mlp.up_proj.weight.data *= 1000
        layer.mlp.down_proj.weight.data /= 1000
    assert loss_after(disguised, sizes) == pytest.approx(loss_after(random_model, sizes), abs=0.02)


def test_a_plain_model_stays_plain_and_learns_the_same(random_model):
    expected = loss_after(random_model, sizes := sizes_of(random_model))
    assert expected < loss_after(random_model, sizes, 0) - 0.3
    fine_tune(random_model, repeat(BATCH), Schedule(steps=8, learning_rate=0.02), "", sizes)
    assert not compact.is_compact(random_model)
    assert score_tokens(random_model, BATCH).mean_nll().item() == pytest.approx(expected, abs=1e-4)
