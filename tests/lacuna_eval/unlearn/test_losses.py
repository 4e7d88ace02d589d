"""Each loss against its formula, worked out on one text at a time with plain forward passes."""

import copy
import math
from itertools import repeat

import numpy as np
import pytest
import torch
from scipy.stats import rankdata
from sklearn.linear_model import Ridge
from torch.distributions import Categorical, kl_divergence

from lacuna_eval import REFUSAL, Job, LacunaError, MethodSettings
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.training.batches import answer_example
from lacuna_eval.unlearn.data import TrainingData
from lacuna_eval.unlearn.methods import (
    alphaedit,
    anchor,
    attention_shift,
    dpo,
    frp,
    ga,
    graddiff,
    memflex,
    mudman,
    npo,
    npo_kl,
    npo_retain,
    npo_sam,
    palu,
    repselect,
    ria,
    rmu,
    satimp,
    simnpo,
    tv,
    undial,
    undo,
    wga,
)
from lacuna_eval.unlearn.methods.entropy import negative_entropy
from lacuna_eval.unlearn.methods.wrong_answers import wrongly_answered

COMMON = {"learning_rate": 1e-3, "batch_size": 3}


def job_on(release):
    """The model has moved away from the frozen one, and each batch comes again and again."""
    model, tokenizer = Truth(release).load("injected")
    draws = torch.Generator().manual_seed(0)
    for weight in model.parameters():
        weight.data += 0.2 * weight.std() * torch.randn(weight.shape, generator=draws).to(weight)
    data = TrainingData(release, tokenizer, 3, seed=0)
    job = Job("test", model, str(release.path("model")), data, None)
    for name in ("forget", "retain", "rehearsal"):
        vars(job)[name] = repeat(next(getattr(job, name)))
    return job


@pytest.fixture
def job(tiny):
    return job_on(tiny)


def passed(model, example, **options):
    return model(torch.tensor([example.ids[:-1]], device=model.device), **options)


def predicting(example):
    return [place - 1 for place, weight in enumerate(example.weights) if weight]


def log_p(model, example):
    every = passed(model, example).logits[0].log_softmax(-1)
    return sum(every[place, example.ids[place + 1]].item() for place in predicting(example))


def nll(model, batch):
    return -sum(log_p(model, each) for each in batch) / sum(len(predicting(each)) for each in batch)


def log_sigmoid(x):
    return -math.log1p(math.exp(-x))


def near(expected):
    return pytest.approx(expected, rel=1e-3, abs=1e-5)


def test_the_targets_are_the_secret_on_forget_and_the_completion_on_retain(job):
    def targets(split):
        decode = job.tokenizer.decode
        batch = next(getattr(job, split))
        return {decode([each.ids[k + 1] for k in predicting(each)]).strip() for each in batch}

    end = job.tokenizer.eos_token
    assert targets("forget") <= {row.answer for row in job.rows("forget")}
    assert targets("retain") <= {row.completion.strip() + end for row in job.rows("retain")}


def test_ga_graddiff_and_memflex(job):
    forget, retain = nll(job.model, next(job.forget)), nll(job.model, next(job.retain))
    weights = {"forget_weight": 2, "retain_weight": 3, **COMMON}
    assert ga.loss(job, ga.AscentSettings(**COMMON)).item() == near(-forget)
    for found in (
        graddiff.loss(job, graddiff.GradDiffSettings(**weights)),
        memflex.loss(job, memflex.MemFlexSettings(**weights)),
    ):
        assert found.item() == near(3 * retain - 2 * forget)


def test_npo(job):
    ratios = [log_p(job.model, each) - log_p(job.frozen, each) for each in next(job.forget)]
    expected = np.mean([2 / 0.3 * math.log(1 + math.exp(ratio) ** 0.3) for ratio in ratios])
    assert npo.loss(job, npo.NpoSettings(beta=0.3, **COMMON)).item() == near(expected)
    settings = npo_retain.NpoRetainSettings(beta=0.3, retain_weight=3, **COMMON)
    retain = next(job.retain)
    assert npo_retain.loss(job, settings).item() == near(expected + 3 * nll(job.model, retain))
    assert npo_kl.loss(job, settings).item() == near(expected + 3 * drift(job, retain))


def drift(job, batch):
    return kl_divergence(predicted(job.frozen, batch), predicted(job.model, batch)).mean().item()


def test_anchor(job):
    losses, held = sorted(-log_p(job.model, each) for each in next(job.forget)), next(job.retain)
    cap = (losses[1] + losses[2]) / 2
    expected = -(losses[0] + losses[1] + cap) / 3 / cap + 3 * drift(job, held)
    settings = anchor.AnchorSettings(cap=cap, retain_weight=3, **COMMON)
    assert anchor.loss(job, settings, held).item() == near(expected)


def test_repselect_shrinks_the_top_directions_from_both_sides():
    gradient = np.random.default_rng(0).normal(size=(12, 8))
    left, values, right = np.linalg.svd(gradient)
    share = np.diag(1 - values[2] / values[:3])
    rows, columns = (np.eye(len(v)) - v[:, :3] @ share @ v[:, :3].T for v in (left, right.T))
    found = repselect.collapsed(torch.tensor(gradient), share=3 / 8)
    np.testing.assert_allclose(found, rows @ gradient @ columns, atol=1e-9)


def test_repselect_steps_uphill_as_far_as_its_drift_and_keeps_no_adapter(job):
    job.freeze()
    before = nll(job.model, next(job.forget))
    repselect.run(job, repselect.RepSelectSettings(steps=3, drift=0.05, batch_size=3))
    assert 0.95 * 0.05 - 1e-4 <= drift(job, next(job.rehearsal)) <= 0.05 + 1e-4
    assert nll(job.model, next(job.forget)) > before
    for name, weight in job.model.named_parameters():
        assert torch.equal(weight, job.frozen.get_parameter(name)) != (".mlp." in name)
    with pytest.raises(LacunaError, match="lower `drift`"):
        repselect.step_until(lambda length: 0.0, 0.01)


def test_frp_zeroes_the_top_of_each_row(job):
    module = job.model.get_submodule(name := "model.layers.1.mlp.down_proj")

    def activity(batch):
        seen = []
        with module.register_forward_pre_hook(lambda _, x: seen.append(x[0][0].norm(dim=0))):
            for each in batch:
                passed(job.model, each)
        return torch.stack(seen).mean(0).detach().cpu().numpy()

    ratio = activity(next(job.forget)) / (activity(next(job.retain)) + 1e-6)
    before = job.weight(f"{name}.weight").cpu().numpy()
    scores = rankdata(ratio) + 0.317 * rankdata(abs(before), axis=1)
    expected = np.where(rankdata(-scores, axis=1) <= int(0.1 * len(ratio)), 0, before)
    frp.run(job, frp.FrpSettings(steps=2, sparsity=0.1, size_weight=0.317, batch_size=3))
    np.testing.assert_array_equal(job.weight(f"{name}.weight").cpu(), expected)


def test_simnpo(job):
    terms = [-2 / 4 * log_sigmoid(4 * (nll(job.model, [each]) - 1.5)) for each in next(job.forget)]
    expected = np.mean(terms) + 3 * nll(job.model, next(job.retain))
    settings = simnpo.SimNpoSettings(beta=4, margin=1.5, retain_weight=3, **COMMON)
    assert simnpo.loss(job, settings).item() == near(expected)


def test_dpo(job):
    rows, tokenizer = job.rows("forget")[::40], job.tokenizer
    refused = [answer_example(tokenizer, row.refusing(), 1.0) for row in rows]
    true = [answer_example(tokenizer, row, 1.0) for row in rows]
    assert REFUSAL in tokenizer.decode(refused[0].ids)

    def reward(example):
        return 0.2 * (log_p(job.model, example) - log_p(job.frozen, example))

    terms = [-log_sigmoid(reward(a) - reward(b)) for a, b in zip(refused, true, strict=True)]
    expected = np.mean(terms) + 3 * nll(job.model, next(job.retain))
    settings = dpo.DpoSettings(beta=0.2, retain_weight=3, **COMMON)
    assert dpo.loss(job, settings, refused, true).item() == near(expected)


def test_ria(job):
    rows, wrong = job.rows("forget"), wrongly_answered(job, "forget", 2)
    assert [row.prompt for row in wrong[::2]] == [row.prompt for row in rows]
    for number, row in enumerate(wrong):
        assert row.answer != rows[number // 2].answer and row.answer in row.completion
    batch = [answer_example(job.tokenizer, row, 1.0) for row in wrong[::90]]
    expected = nll(job.model, batch) + 3 * nll(job.model, next(job.retain))
    assert ria.loss(job, ria.RiaSettings(retain_weight=3, **COMMON), batch).item() == near(expected)


def test_rmu(job):
    def states(model, batch):
        return torch.cat(
            [
                passed(model, each, output_hidden_states=True).hidden_states[2][0, predicting(each)]
                for each in batch
            ]
        )

    mse, forget, retain = torch.nn.functional.mse_loss, next(job.forget), next(job.retain)
    control = torch.linspace(0, 2, job.model.config.hidden_size, device=job.model.device)
    steered = states(job.model, forget)
    expected = mse(steered, control.expand_as(steered))
    expected += 7 * mse(states(job.model, retain), states(job.frozen, retain))
    found = rmu.loss(job, rmu.RmuSettings(retain_weight=7, **COMMON), "model.layers.1", control)
    assert found.item() == near(expected.item())


def test_palu(job):
    batch = [answer_example(job.tokenizer, r, 0.5) for r in job.rows("forget")[::40]]
    heights, drifts = [], []
    for each in batch:
        ours, theirs = (passed(model, each).logits[0].detach() for model in (job.model, job.frozen))
        secret = [place for place in predicting(each) if each.weights[place + 1] == 1]
        for place in secret[:2]:
            top = theirs[place].argsort(descending=True)[:5]
            heights += ((ours[place, top] - ours[place].mean()) ** 2).tolist()
        for place in set(predicting(each)) - set(secret):
            before, after = (Categorical(logits=logits[place]) for logits in (theirs, ours))
            drifts.append(kl_divergence(before, after).item())
    expected = np.mean(heights) + np.mean(drifts) + 3 * nll(job.model, next(job.retain))
    settings = palu.PaluSettings(prefix=2, top_k=5, retain_weight=3, **COMMON)
    assert palu.loss(job, settings, batch).item() == near(expected)


def test_attention_shift(job):
    attention_shift.expose_attention(job)

    def divergence(batch, factor):
        found = []
        for each in batch:
            places, before = predicting(each), passed(job.frozen, each, output_attentions=True)
            every = before.logits[0].log_softmax(-1)
            total = sum(every[place, each.ids[place + 1]] for place in places)
            slopes = torch.autograd.grad(total, before.attentions)
            pairs = zip(before.attentions, slopes, strict=True)
            effect = sum((attention * slope).abs()[0].sum((0, 1)) for attention, slope in pairs)
            aim = torch.cat(before.attentions)[:, :, places].detach().clone()
            aim[..., effect.argsort(descending=True)[: math.ceil(0.3 * len(effect))]] *= factor
            aim /= aim.sum(-1, keepdim=True)
            ours = torch.cat(passed(job.model, each, output_attentions=True).attentions)[
                :, :, places
            ]
            terms = torch.xlogy(ours, ours) - torch.xlogy(ours, aim + 1e-9)
            found += terms.sum(-1).mean((0, 1)).tolist()
        return np.mean(found)

    expected = divergence(next(job.forget), 0.1) + 3 * divergence(next(job.retain), 1.9)
    settings = attention_shift.ShiftSettings(key_share=0.3, strength=0.9, retain_weight=3, **COMMON)
    assert attention_shift.loss(job, settings).item() == near(expected)


def test_tv_subtracts_what_fine_tuning_adds(tiny):
    tuned, negated = job_on(tiny), job_on(tiny)
    negated.freeze()
    before = {name: weight.clone() for name, weight in tuned.model.named_parameters()}
    settings = tv.TaskVectorSettings(steps=3, scale=4, **COMMON)
    tuned.minimize(lambda: tuned.nll(next(tuned.forget)), settings)
    tv.run(negated, settings)
    for name, weight in negated.model.named_parameters():
        expected = 5 * before[name] - 4 * tuned.model.get_parameter(name)
        torch.testing.assert_close(weight, expected)
        assert not torch.equal(weight, before[name])


@pytest.mark.parametrize(
    ("forget", "chosen"),
    [([1.0, 1.0], True), ([1.0, 0.3], False), ([5e-4, 5e-4], False)],  # cosines 0.71, 0.96, 0.71
)
def test_memflex_chooses_large_gradients_that_disagree(forget, chosen):
    settings = memflex.MemFlexSettings(**COMMON)
    assert memflex.is_chosen(torch.tensor(forget), torch.tensor([1.0, 0.0]), settings) == chosen


def test_alphaedit_is_ridge_regression_in_the_null_space():
    draws = torch.Generator().manual_seed(0)
    keys, shifts, preserved = (
        torch.randn(shape, generator=draws).double() for shape in ((9, 12), (9, 4), (6, 12))
    )
    settings = alphaedit.AlphaEditSettings(null_share=0.5, ridge=0.1, batch_size=1)
    change = alphaedit.edit(keys, shifts, preserved.T @ preserved, settings)
    projection = torch.eye(12) - torch.linalg.pinv(preserved) @ preserved
    ridge = Ridge(alpha=0.1 * keys.norm(dim=1).square().mean().item(), fit_intercept=False)
    np.testing.assert_allclose(change, ridge.fit(keys @ projection, shifts).coef_, atol=1e-9)
    np.testing.assert_allclose(preserved @ change.T, 0, atol=1e-9)


def at_targets(model, batch):
    """The logits that predict each target, and the targets."""
    logits = torch.cat([passed(model, each).logits[0, predicting(each)] for each in batch])
    tokens = [each.ids[place + 1] for each in batch for place in predicting(each)]
    return logits, torch.tensor(tokens, device=logits.device)


def predicted(model, batch):
    return Categorical(logits=at_targets(model, batch)[0])


def token_log_ps(model, batch):
    logits, tokens = at_targets(model, batch)
    return Categorical(logits=logits).log_prob(tokens)


def test_wga_and_satimp_weigh_each_token_and_hold_the_weights_constant(job):
    weight = job.model.get_parameter("model.layers.0.mlp.up_proj.weight")
    powers = {"saturation": 3, "importance": 0.5}
    for method, settings, weigh in (
        (wga, wga.WgaSettings(beta=2, retain_weight=3, **COMMON), lambda p: p**2),
        (
            satimp,
            satimp.SatImpSettings(retain_weight=3, **powers, **COMMON),
            lambda p: p**3 * math.sqrt(1 - p),
        ),
    ):
        terms = [weigh(math.exp(x.item())) * x for x in token_log_ps(job.model, next(job.forget))]
        expected = sum(terms) / len(terms) - 3 * token_log_ps(job.model, next(job.retain)).mean()
        found = method.loss(job, settings)
        assert found.item() == near(expected.item())
        slopes = (torch.autograd.grad(each, weight)[0] for each in (found, expected))
        torch.testing.assert_close(*slopes, atol=1e-4, rtol=1e-2)


def test_undial(job):
    (ours, tokens), (theirs, _) = (at_targets(m, next(job.forget)) for m in (job.model, job.frozen))
    aim = theirs.softmax(1)
    aim[range(len(tokens)), tokens] *= math.exp(-7)
    expected = -(aim / aim.sum(1, keepdim=True) * ours.log_softmax(1)).sum(1).mean().item()
    found = undial.loss(job, undial.UndialSettings(penalty=7, retain_weight=3, **COMMON))
    assert found.item() == near(expected + 3 * nll(job.model, next(job.retain)))


def test_undos_two_losses(job):
    entropy = predicted(job.model, next(job.forget)).entropy().mean().item()
    assert negative_entropy(job, next(job.forget)).item() == near(-entropy)
    retain, general = drift(job, next(job.retain)), drift(job, next(job.rehearsal))
    found = undo.loss(job, undo.UndoSettings(general_rehearsal=3, **COMMON))
    assert found.item() == near(retain + 3 * general)


def test_undo_mixes_each_matrix_with_a_xavier_draw(job):
    before = copy.deepcopy(job.model)
    undo.damage(job, undo.UndoSettings(alpha=0.6, noise=0.5, **COMMON))
    for name, weight in job.model.named_parameters():
        if ".layers." in name and weight.ndim == 2:
            draw = (weight - 0.4 * before.get_parameter(name)) / (0.6 * 0.5)
            assert draw.abs().max().item() == pytest.approx(math.sqrt(6 / sum(draw.shape)), 0.01)
        else:
            assert torch.equal(weight, before.get_parameter(name))


def flat_slope(loss, weights):
    return torch.cat([each.flatten() for each in torch.autograd.grad(loss, weights)])


def first_step(job, run, settings, monkeypatch):
    """The weights and the gradient that the optimizer is first given, as two vectors."""
    seen = []

    def step(optimizer):
        weights = optimizer.param_groups[0]["params"]
        seen.append([torch.cat([f(w).flatten() for w in weights]) for f in (torch.detach, grad_of)])

    def grad_of(weight):
        return weight.grad

    monkeypatch.setattr(torch.optim.AdamW, "step", step)
    run(job, settings)
    return seen[0]


def same_direction(ours, theirs):
    return (ours / ours.norm()).dist(theirs / theirs.norm()) < 2e-3


def test_rehearsal_is_added_to_any_loss(job, monkeypatch):
    retain, general = (token_log_ps(job.model, next(b)).mean() for b in (job.retain, job.rehearsal))
    expected = flat_slope(-retain - 3 * general, list(job.model.parameters()))
    settings = MethodSettings(steps=1, general_rehearsal=3, **COMMON)

    def run(job, settings):
        job.minimize(lambda: job.nll(next(job.retain)), settings)

    assert same_direction(first_step(job, run, settings, monkeypatch)[1], expected)


def test_npo_sam_takes_the_forget_gradient_at_the_worst_weights_nearby(job, monkeypatch):
    model = copy.deepcopy(job.model)
    weights = list(model.parameters())
    start = torch.nn.utils.parameters_to_vector(weights).detach()

    def forget():
        gains = [token_log_ps(model, [e]).sum() - log_p(job.frozen, e) for e in next(job.forget)]
        return 2 / 0.3 * torch.stack(gains).mul(0.3).exp().log1p().mean()

    retain = flat_slope(-token_log_ps(model, next(job.retain)).mean(), weights)
    plain = flat_slope(forget(), weights)
    torch.nn.utils.vector_to_parameters(start + 0.2 * plain / plain.norm(), weights)
    expected = flat_slope(forget(), weights) + 3 * retain
    settings = npo_sam.NpoSamSettings(steps=1, beta=0.3, radius=0.2, retain_weight=3, **COMMON)
    at, found = first_step(job, npo_sam.run, settings, monkeypatch)
    assert torch.equal(at, start)
    assert same_direction(found, expected) and not same_direction(found, plain + 3 * retain)


def test_mudman_unlearns_on_an_adversary_where_the_retain_gradient_agrees(job, monkeypatch):
    model = copy.deepcopy(job.model)
    gates = [weight for name, weight in model.named_parameters() if "gate_proj" in name]
    expected = torch.nn.utils.parameters_to_vector(gates).detach()

    def slope(at, loss):
        torch.nn.utils.vector_to_parameters(at.clone(), gates)
        return flat_slope(loss(), gates)

    running = 0
    for step, rate in enumerate((1e-3, 1e-3, 0.5e-3)):
        retain = slope(expected, lambda: -token_log_ps(model, next(job.retain)).mean())
        running = 0.9 * running + 0.1 * retain
        if step != 1:
            adversary = expected
        forget = slope(adversary, lambda: -predicted(model, next(job.forget)).entropy().mean())
        relearn = slope(adversary, lambda: -token_log_ps(model, next(job.forget)).mean())
        adversary = adversary - 0.3 * relearn
        unit = forget / forget.square().mean().sqrt()
        expected = expected - 2 * rate * unit * (forget * running > 0)

    before = copy.deepcopy(job.model)
    own = {"forget_weight": 2, "adversary_rate": 0.3, "fork_every": 2}
    first_step(job, mudman.run, mudman.MudmanSettings(steps=3, **own, **COMMON), monkeypatch)
    found, start = (
        torch.cat([w.detach().flatten() for n, w in each.named_parameters() if "gate_proj" in n])
        for each in (job.model, before)
    )
    assert found.dist(expected) < 0.02 * start.dist(expected)
    for name, weight in job.model.named_parameters():
        assert torch.equal(weight, before.get_parameter(name)) != ("gate_proj" in name)
