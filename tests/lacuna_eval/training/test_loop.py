import copy

import pytest
import torch
from peft import LoraConfig, get_peft_model

from lacuna_eval import LacunaError
from lacuna_eval.training.confinement import confined
from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.training.lora import adapted
from lacuna_eval.training.muon import orthogonalize

IDS = torch.tensor([[1, 5, 9, 2, 7, 7, 3]])


def loss_of(model):
    return lambda: model(IDS, labels=IDS).loss


def test_masked_training_is_adam_on_masked_gradients(random_model):
    before, reference = copy.deepcopy(random_model), copy.deepcopy(random_model)
    within = {
        name: torch.rand(weight.shape) < 0.3
        for name, weight in random_model.named_parameters()
        if "mlp" in name
    }
    schedule = Schedule(steps=4, learning_rate=0.01)
    train(random_model, loss_of(random_model), schedule, "test", within=within)

    adam = torch.optim.Adam(reference.parameters(), betas=(0.9, 0.98))
    for factor in (1, 1, 2 / 3, 1 / 3):
        adam.zero_grad()
        loss_of(reference)().backward()
        for name, weight in reference.named_parameters():
            weight.grad *= within.get(name, 0)
        torch.nn.utils.clip_grad_norm_(reference.parameters(), 1.0)
        adam.param_groups[0]["lr"] = 0.01 * factor
        adam.step()

    for name, weight in random_model.named_parameters():
        torch.testing.assert_close(weight, reference.get_parameter(name), atol=1e-4, rtol=0)
        changed = weight != before.get_parameter(name)
        assert torch.equal(changed, within.get(name, torch.zeros_like(changed)))
        assert weight.requires_grad


@pytest.mark.parametrize("share", [0.1, 0.6, 1.0])
def test_masked_muon_is_torchs_on_masked_gradients(random_model, share):
    name = "model.layers.0.mlp.up_proj.weight"
    reference, inside = copy.deepcopy(random_model), torch.rand(32, 16) < share
    weight = reference.get_parameter(name)
    before, schedule = weight.detach().clone(), Schedule(steps=2, learning_rate=0.01)
    train(
        random_model, loss_of(random_model), schedule, "", within={name: inside}, optimizer="muon"
    )

    muon = torch.optim.Muon([weight], 0.01, 0, 0.9, adjust_lr_fn="match_rms_adamw")
    for _ in range(2):
        muon.zero_grad()
        loss_of(reference)().backward()
        weight.grad *= inside
        torch.nn.utils.clip_grad_norm_(weight, 1.0)
        muon.step()
        weight.data = weight.data.where(inside, before)

    ours, theirs = random_model.get_parameter(name) - before, weight - before
    assert torch.equal(ours != 0, inside)
    assert (ours - theirs).norm() < 0.2 * theirs.norm()  # torch's iterates in bf16


def test_divergence_is_an_error_that_names_the_fix(random_model):
    schedule = Schedule(steps=2, learning_rate=0.01)
    for factors, fix in (([1, torch.inf], "Lower its learning rate"), ([torch.inf], "overflows")):
        with pytest.raises(LacunaError, match=fix):
            losses = (loss_of(random_model)() * each for each in factors)
            train(random_model, losses.__next__, schedule, "test")


@pytest.mark.parametrize("shape", [(16, 48), (48, 16)])
def test_muon_keeps_singular_vectors_and_levels_singular_values(shape):
    torch.manual_seed(0)
    matrix = torch.randn(shape) * 7
    left, _, right = torch.linalg.svd(matrix, full_matrices=False)
    core = left.T @ orthogonalize(matrix) @ right.T
    torch.testing.assert_close(core, core.diag().diag(), atol=1e-4, rtol=0)
    assert 0.65 < core.diag().min() <= core.diag().max() < 1.25


@pytest.mark.parametrize("share", [0.05, 0.3, 0.9, 1.0])
def test_a_mask_costs_at_most_a_byte_a_weight_and_decay_stays_inside(random_model, share):
    before, name = copy.deepcopy(random_model), "model.layers.0.mlp.up_proj.weight"
    inside = torch.rand(32, 16) < share
    with confined(random_model, {name: inside}) as (chosen,):
        assert chosen.places is None or chosen.places.nbytes <= inside.numel()
        assert chosen.values.numel() == inside.sum()
    schedule = Schedule(steps=3, learning_rate=0.01)
    train(random_model, loss_of(random_model), schedule, "", within={name: inside}, weight_decay=1)
    for key, weight in random_model.named_parameters():
        changed = weight != before.get_parameter(key)
        assert torch.equal(changed, inside) if key == name else not changed.any()


def test_lora_is_pefts_and_merges_to_the_same_model(random_model):
    name = "model.layers.1.mlp.down_proj"
    config = LoraConfig(r=2, lora_alpha=2, target_modules=[name])
    reference = get_peft_model(copy.deepcopy(random_model), config)
    with adapted(random_model, [name], rank=2, seed=0) as adapters:
        schedule = Schedule(steps=3, learning_rate=0.1)
        train(random_model, loss_of(random_model), schedule, "", adapters=adapters[name])
        unmerged = random_model(IDS).logits
    theirs = reference.base_model.model.get_submodule(name)
    theirs.lora_A.default.weight.data, theirs.lora_B.default.weight.data = adapters[name]
    assert adapters[name].up.abs().max() > 0.01
    torch.testing.assert_close(unmerged, reference(IDS).logits, atol=1e-4, rtol=0)
    torch.testing.assert_close(unmerged, random_model(IDS).logits, atol=1e-4, rtol=0)
