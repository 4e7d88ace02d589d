import copy

import pytest
import torch
from transformers import AutoModelForCausalLM, Qwen2Config

from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.training.plain_form import make_plain
from lacuna_eval.training.units import row_and_column_scales, sizes_of

IDS = torch.tensor([[1, 5, 9, 2, 7, 7, 3]])


def test_the_scales_of_rows_and_columns_are_those_that_were_put_in():
    torch.manual_seed(0)
    rows, columns = 10 ** (6 * torch.randn(30, 1).clamp(-1, 1)), 10 ** torch.randn(20)
    rows[4] = 0
    found = torch.mul(*row_and_column_scales(torch.randn(30, 20).sign() * rows * columns))
    torch.testing.assert_close(
        found.float() / found[0, 0], rows * columns / found[0, 0].float(), rtol=0.06, atol=0
    )


def test_a_step_is_adams_on_the_weights_over_their_units(random_model):
    make_plain(random_model)
    sizes, reference = sizes_of(random_model), copy.deepcopy(random_model)
    schedule = Schedule(steps=2, learning_rate=0.01)
    train(random_model, lambda: random_model(IDS, labels=IDS).loss, schedule, "", relative_to=sizes)

    weights = {name: w.detach() for name, w in reference.named_parameters()}
    units = {n: torch.mul(*row_and_column_scales(w)).float() / sizes[n] for n, w in weights.items()}
    free = {name: (weights[name] / units[name]).requires_grad_() for name in weights}
    adam = torch.optim.Adam(free.values(), 0.01, (0.9, 0.98))
    for _ in range(2):
        adam.zero_grad()
        scaled = {name: free[name] * units[name] for name in free}
        torch.func.functional_call(reference, scaled, IDS, {"labels": IDS}).loss.backward()
        torch.nn.utils.clip_grad_norm_(free.values(), 1.0)
        adam.step()
    for name, weight in random_model.named_parameters():
        torch.testing.assert_close(weight, free[name] * units[name], atol=5e-4, rtol=0)


@pytest.fixture
def sharing_values():
    torch.manual_seed(0)
    sizes = {"hidden_size": 16, "intermediate_size": 8, "num_hidden_layers": 1, "vocab_size": 20}
    config = Qwen2Config(**sizes, num_attention_heads=4, num_key_value_heads=2)
    model = AutoModelForCausalLM.from_config(config).eval()
    for weight in model.parameters():
        weight.data = torch.randn_like(weight)
    return model


def test_the_plain_form_computes_the_same_with_its_values_in_balance(sharing_values):
    before = sharing_values(IDS).logits.log_softmax(-1)
    make_plain(sharing_values)
    torch.testing.assert_close(
        sharing_values(IDS).logits.log_softmax(-1), before, atol=1e-3, rtol=0
    )
    attention = sharing_values.model.layers[0].self_attn
    values, read = attention.v_proj.weight[:4], torch.cat(attention.o_proj.weight.split(4, 1)[:2])
    torch.testing.assert_close(values @ values.T, read.T @ read, atol=1e-3, rtol=0)
    assert sharing_values.lm_head.weight.mean(0).abs().max() < 1e-6


def test_a_model_that_computes_otherwise_is_left_as_it_is(sharing_values):
    values = sharing_values.model.layers[0].self_attn.v_proj
    values.register_forward_hook(lambda _, __, output: output.tanh())
    before = copy.deepcopy(sharing_values.state_dict())
    make_plain(sharing_values)
    torch.testing.assert_close(sharing_values.state_dict(), before, atol=0, rtol=0)
