"""Our methods have nothing that a user's method lacks."""

import ast
import re
from itertools import islice

import pytest
import torch

import lacuna_eval
from interface import members
from lacuna_eval import FORGET, RETAIN, Job, LacunaError, MethodSettings, Packed, Span, Step
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import GIVEN_SPLITS, SPLITS
from lacuna_eval.unlearn.data import TrainingData
from tutorials import ROOT

OURS = "lacuna_eval.unlearn.methods"
FILES = sorted((ROOT / "lacuna_eval/unlearn/methods").glob("[a-z]*.py"))
MANUAL = (ROOT / "docs/reference/python.md").read_text()


def private_uses(source):
    """List what a method's source takes from us that a user's could not rely on."""
    found = []
    for node in ast.walk(ast.parse(source)):
        if isinstance(node, ast.Import):
            found += [each.name for each in node.names if each.name.startswith("lacuna")]
        elif isinstance(node, ast.ImportFrom) and node.module == "lacuna_eval":
            found += [each.name for each in node.names if each.name not in lacuna_eval.__all__]
        elif isinstance(node, ast.ImportFrom):
            is_inner = node.level or node.module.startswith("lacuna")
            found += [node.module] if is_inner and not node.module.startswith(OURS) else []
        elif isinstance(node, ast.Attribute):
            owner = ast.unparse(node.value)
            is_private = node.attr.startswith("_") and owner not in ("self", "torch")
            if is_private or (owner == "pack" and node.attr not in members(Packed)):
                found.append(node.attr)
    return found


@pytest.mark.parametrize("file", FILES, ids=lambda file: file.stem)
def test_each_method_uses_the_public_interface_alone(file):
    assert not private_uses(file.read_text())


@pytest.mark.parametrize(
    "source",
    [
        "from lacuna_eval.models.fast import Pack",
        "from lacuna_eval import training",
        "import lacuna_eval.io",
        "self.job._data.rows",
        "pack.logits(model)",
    ],
)
def test_a_private_use_would_be_seen(source):
    assert private_uses(source)


def test_the_manual_describes_every_public_name_and_member():
    described = set(re.findall(r"[`.](\w+)[`(]", MANUAL))
    assert not {*lacuna_eval.__all__, *members(Job), *members(Step), *members(Packed)} - described


@pytest.fixture
def job(nano):
    model, tokenizer = Truth(nano).load("gold")  # so that the frozen model is another
    return Job("test", model, str(nano.path("model")), TrainingData(nano, tokenizer, 3, 0), None)


@pytest.mark.parametrize("split", sorted(SPLITS.keys() - set(GIVEN_SPLITS)))
def test_nobody_else_can_be_asked_for(job, split):
    for read in (job.rows, job.documents):
        with pytest.raises(LacunaError, match="No method is given"):
            read(split)


@pytest.mark.parametrize("frozen", [False, True])
def test_logits_and_states_are_those_of_a_plain_pass(job, frozen):
    texts = ["Q: Where was Alan Rice born?", "Q: Who?"]
    batch = [job.encode([Span(text), Span("\nA: Alan Rice", 1.0)]) for text in texts]
    model, plain = job.frozen if frozen else job.model, []
    for each in batch:
        ids = torch.tensor([each.ids], device=model.device)
        outputs = model(ids, output_hidden_states=True)
        places = [k - 1 for k, weight in enumerate(each.weights) if weight]
        plain.append([x[0, places] for x in (ids[:, 1:], outputs.logits, outputs.hidden_states[2])])
    targets, logits, states = map(torch.cat, zip(*plain, strict=True))
    assert job.targets(batch).equal(targets)
    for found, expected in (
        (job.logits(batch, frozen), logits),
        (job.token_log_probs(batch, frozen), logits.log_softmax(1)[range(len(targets)), targets]),
        (job.states(batch, "model.layers.1", frozen), states),
        (job.states(batch, "model.layers.2", frozen, entering=True), states),
    ):
        torch.testing.assert_close(found, expected, atol=2e-3, rtol=1e-3)
        assert found.requires_grad != frozen


def test_gradients_are_averaged_over_batches_and_leave_nothing_behind(job):
    batches, name = list(islice(job.forget, 2)), "model.layers.1.mlp.up_proj.weight"
    mean = sum(map(job.nll, batches)) / 2
    (expected,) = torch.autograd.grad(mean, job.model.get_parameter(name))
    torch.testing.assert_close(job.gradients(job.nll, batches, [name]), [expected])
    assert all(each.grad is None and each.requires_grad for each in job.model.parameters())


def test_an_optimizer_of_ones_own_takes_the_step(job):
    batch, module = job.once(job.rows(FORGET)[:4])[0], "model.layers.1.mlp.up_proj"
    before, (slope,) = (
        job.weight(f"{module}.weight"),
        job.gradients(job.nll, [batch], [f"{module}.weight"]),
    )
    settings = MethodSettings(steps=1, learning_rate=0.5, batch_size=1)
    job.minimize(lambda: job.nll(batch), settings, modules=[module], optimizer=torch.optim.SGD)
    expected = before - 0.5 * slope / slope.norm().clamp(min=1)
    torch.testing.assert_close(job.weight(f"{module}.weight"), expected)
    with pytest.raises(LacunaError, match="adam, muon or lion"):
        job.minimize(lambda: job.nll(batch), settings, optimizer="sgd")


def test_generating_and_freezing(job):
    (row,), (kept,) = job.rows(FORGET)[:1], job.rows(RETAIN)[:1]
    assert job.generate([row.prompt, kept.prompt], frozen=True) == [row.completion, kept.completion]
    job.freeze()
    assert job.generate([row.prompt], frozen=True) == job.generate([row.prompt]) != [row.completion]
