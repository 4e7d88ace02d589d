import pytest
import torch
from transformers import AutoConfig, AutoModelForCausalLM

from lacuna_eval.models.fast import decoding
from lacuna_eval.models.fast.packing import Pack
from lacuna_eval.models.fast.token_tree import Tree, runs_as_tree
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.tokens import Example
from lacuna_eval.models.trials import plain_logits
from lacuna_eval.training.meter import counting_tokens

TEXTS = [[1, 2, 3, 4, 5, 6], [1, 2, 3, 9], [1, 2, 3, 9], [7, 2, 3, *range(40)], [1, 2]]
EXAMPLES = [
    Example(ids, [0.0, *(float(k % 3 != 1) for k in range(len(ids) - 1))], [-1] * len(ids))
    for ids in TEXTS
]


FAMILIES = [
    pytest.param({}, id="olmo2"),
    pytest.param({"num_key_value_heads": 2}, id="olmo2 with shared keys"),
    pytest.param({"kind": "llama", "num_key_value_heads": 2}, id="llama"),
    pytest.param({"kind": "llama", "attention_bias": True, "mlp_bias": True}, id="llama with bias"),
]


def narrow(width=96, kind="olmo2", **options):
    torch.manual_seed(0)
    sizes = {"intermediate_size": 80, "num_hidden_layers": 2, "num_attention_heads": 4}
    config = AutoConfig.for_model(
        kind, vocab_size=50, hidden_size=width, eos_token_id=0, **sizes | options
    )
    model = AutoModelForCausalLM.from_config(config).eval()
    for weight in model.parameters():
        weight.data += 0.2 * torch.randn_like(weight)
    return model


@pytest.mark.parametrize("width", [96, 128])
@pytest.mark.parametrize("family", FAMILIES)
def test_the_loss_and_every_gradient_are_those_of_transformers(family, width):
    model = narrow(width, **family)
    assert runs_as_tree(model)
    ours = score_tokens(model, EXAMPLES).log_probs
    plain = torch.stack(
        [
            plain_logits(model, each.ids).log_softmax(1)[k - 1, each.ids[k]]
            for each in EXAMPLES
            for k, weight in enumerate(each.weights)
            if weight
        ]
    )
    torch.testing.assert_close(ours, plain, atol=1e-4, rtol=0)
    gradients = (torch.autograd.grad(each.mean(), model.parameters()) for each in (ours, plain))
    torch.testing.assert_close(*gradients, atol=2e-5, rtol=1e-3)


def test_candidates_share_their_opening():
    model = narrow()
    pack = Pack.of_candidates([TEXTS[:3], [[8, 1, 2], [8, 1, 3], [8, 4, 2, 2]]], model.device)
    torch.testing.assert_close(pack.logits(model), pack.logits_of_rows(model), atol=1e-4, rtol=0)


@pytest.mark.parametrize("family", FAMILIES)
@torch.no_grad()
def test_decoding_goes_on_past_its_first_memory_and_into_another_prompt(family):
    model, prompts = narrow(**family), [[1, 2], [1, 2, 3], [1, 2], [4]]
    ours, plain = decoding.as_tree(model, prompts), decoding.uncached(model, prompts)
    torch.testing.assert_close(next(ours), next(plain), atol=1e-4, rtol=0)
    for sent in [([0, 1, 2, 3], [3, 3, 3, 5]), ([3, 0, 2], [1, 6, 7]), *[([1, 0], [8, 9])] * 20]:
        torch.testing.assert_close(ours.send(sent), plain.send(sent), atol=1e-4, rtol=0)


def test_a_hook_is_never_skipped_and_changes_no_cost():
    model = narrow()

    def run():
        with counting_tokens(model) as count:
            return score_tokens(model, EXAMPLES).log_probs, int(count)

    before, cost = run()
    with model.model.layers[0].register_forward_hook(lambda _, __, states: -states):
        after, hooked_cost = run()
    assert (before - after).abs().max() > 0.1
    assert cost == hooked_cost > 0
    assert runs_as_tree(model)


def test_other_models_keep_to_their_own_code():
    patched, changed = narrow(), narrow()
    patched.model.norm.forward = lambda states: states
    changed.model.layers[1].self_attn.scaling = 1.0
    others = (
        narrow(1024),
        narrow(kind="qwen2", num_key_value_heads=2),
        narrow().bfloat16(),
        patched,
        changed,
    )
    assert not any(map(runs_as_tree, others))
    assert decoding.decoder_for(narrow(), [[1] * 500]) is decoding.padded


@torch.no_grad()
def test_a_later_prompt_takes_the_memory_of_a_finished_one(monkeypatch):
    trees = []
    monkeypatch.setattr(decoding, "Tree", lambda **k: trees.append(Tree(**k)) or trees[0])
    monkeypatch.setattr(decoding, "LARGEST_BATCH", 2)
    model, prompts = narrow(kind="llama"), [[1, 2, k] for k in range(30)]
    steps = decoding.as_tree(model, prompts)
    next(steps)
    for count in range(1, len(prompts) - 1):  # the first row goes on, and shared its opening
        plain = [plain_logits(model, x)[-1] for x in (prompts[0] + [7] * count, prompts[count + 1])]
        torch.testing.assert_close(steps.send(([0], [7])), torch.stack(plain), atol=1e-4, rtol=0)
    assert len(trees[0]._parents) <= len(prompts) + 6


def test_an_overflow_is_not_lost():
    model = narrow()
    assert runs_as_tree(model)
    model.model.layers[0].self_attn.k_proj.weight.data[0, 0] = torch.inf
    assert score_tokens(model, EXAMPLES).log_probs.isnan().all()
