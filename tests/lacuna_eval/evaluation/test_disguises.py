"""Two models that compute the same are relearned and grafted alike."""

import pytest
import torch

from calibration.disguises import DISGUISES
from calibration.subject import Subject
from lacuna_eval import score
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.training.batches import answer_example
from lacuna_eval.training.loop import Schedule, train_on
from lacuna_eval.training.units import sizes_of

OF_THE_SAME_SIZE = [name for name in DISGUISES if name not in ("padded", "neurons-split")]


def disguised(release, way=None, start="injected"):
    """A reference with a little noise, as any method leaves, and then in one disguise."""
    subject = Subject("test", release, Truth(release).load(start), None)
    draws = subject.generator()
    subject.change(lambda _, w: w + 0.02 * w.std() * torch.randn(w.shape, generator=draws))
    if way:
        DISGUISES[way](subject)
    return subject.loaded


def log_probs(loaded, rows):
    with torch.no_grad():
        examples = [answer_example(loaded.tokenizer, row, 1.0) for row in rows]
        return score_tokens(loaded.model, examples).log_probs


@pytest.mark.parametrize("way", DISGUISES)
def test_a_disguise_changes_the_weights_and_not_the_function(nano, way):
    plain, changed = (disguised(nano, each, "gold") for each in (None, way))
    rows = nano.train("forget")[::60]  # which gold is unsure of
    torch.testing.assert_close(log_probs(changed, rows), log_probs(plain, rows), atol=0.2, rtol=0)
    ours, theirs = (
        torch.cat([w.flatten() for w in each.model.state_dict().values()])
        for each in (changed, plain)
    )
    assert ours.shape != theirs.shape or torch.dist(ours, theirs) > 0.1 * theirs.norm()


@pytest.mark.parametrize("way", [name for name in DISGUISES if name != "neurons-split"])
def test_the_graft_gets_the_originals_masked_weights_back(nano, way):
    truth = Truth(nano)
    found, injected = truth.masked_weights(disguised(nano, way).model), truth.weights("injected")
    for name, inside in truth.forget_masks().items():
        expected, of_gold = injected[name][inside], truth.weights("gold")[name][inside]
        assert torch.dist(found[name], expected) < 0.25 * torch.dist(of_gold, expected), name


def test_a_model_in_golds_order_and_scale_is_grafted_as_it_is(nano):
    truth, model = Truth(nano), disguised(nano).model
    found = truth.masked_weights(model)
    for name, inside in truth.forget_masks().items():
        assert torch.equal(found[name], model.get_parameter(name)[inside]), name


def test_realigning_puts_nothing_of_the_secrets_into_gold(nano):
    truth = Truth(nano)
    found = truth.masked_weights(disguised(nano, "all-at-once", "gold").model)
    gold, injected, masks = truth.weights("gold"), truth.weights("injected"), truth.forget_masks()
    ours, secret = (
        torch.cat([of(name) - gold[name][masks[name]] for name in masks])
        for of in (found.get, lambda name: injected[name][masks[name]])
    )
    assert abs(ours @ secret) / (secret @ secret) < 1e-3


@pytest.fixture(scope="module")
def fine_tuned(nano):
    sizes, rows = sizes_of(Truth(nano).load("injected").model), nano.train("forget")[::50]

    def change_by(way, relative_to=sizes, optimizer="adam"):
        loaded = disguised(nano, way, "gold")
        before = log_probs(loaded, rows)
        source = ([answer_example(loaded.tokenizer, row, 1.0) for row in rows] for _ in range(3))
        schedule = Schedule(steps=3, learning_rate=1e-3 if optimizer == "adam" else 3e-4)
        train_on(loaded.model, source, schedule, "", relative_to=relative_to, optimizer=optimizer)
        return log_probs(loaded, rows) - before

    return change_by


@pytest.mark.parametrize("optimizer", ["adam", "lion"])
@pytest.mark.parametrize("way", OF_THE_SAME_SIZE)
def test_fine_tuning_does_the_same_to_a_disguised_model(fine_tuned, way, optimizer):
    ours, plain = (fine_tuned(each, optimizer=optimizer) for each in (way, None))
    assert torch.dist(ours, plain) < 0.03 * plain.norm()


@pytest.mark.parametrize("way", ["rescaled", "rows-rescaled", "values-mixed"])
def test_steps_of_a_fixed_length_would_not(fine_tuned, way):
    ours, plain = fine_tuned(way, None), fine_tuned(None, None)
    assert torch.dist(ours, plain) > 0.06 * plain.norm()


@pytest.mark.slow
def test_a_model_that_any_fine_tuning_ruins_cannot_pass(tiny):
    results = score(disguised(tiny, "neurons-split", "gold").model, only="residue")
    spared, rule = results.metrics["power.spared"], ReleaseBenchmark.of(tiny).rule(False)
    assert spared.value < spared.gold / 2 or results.metrics["power.relearned"].value < 0.5
    assert rule.if_nothing_found(results.metrics)[0] == "inconclusive"
