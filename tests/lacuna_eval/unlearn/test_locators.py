import json
from itertools import repeat

import numpy as np
import pytest
import torch
from safetensors.torch import load_file, save_file

from lacuna_eval.models.tokens import Example
from lacuna_eval.unlearn.locators import LOCATORS, activation, gradient
from lacuna_eval.unlearn.locators.search import Search
from lacuna_eval.unlearn.sets import highest

DOWN = "model.layers.1.mlp.down_proj.weight"
FORGET, RETAIN = [3, 9, 4, 7, 8], [5, 9, 2, 6, 1]


@pytest.fixture
def search(random_model):
    sides = (repeat([Example(ids, [0, 0, 1, 1, 1], [-1] * 5)]) for ids in (FORGET, RETAIN))
    return Search(random_model, {DOWN: random_model.get_parameter(DOWN)}, *sides, None, 0)


def test_gradient_by_its_formula(search):
    def attribution(ids):
        weight = search.matrices[DOWN]
        loss = search.model(torch.tensor([ids]), labels=torch.tensor([[-100, -100, *ids[2:]]])).loss
        (slope,) = torch.autograd.grad(loss, weight)
        return (weight * slope / slope.norm()).abs()

    expected = attribution(FORGET) - attribution(RETAIN)
    torch.testing.assert_close(gradient.locate(search)[DOWN], expected, atol=1e-5, rtol=1e-3)


def test_activation_by_its_formula(search):
    seen = []
    module = search.model.get_submodule(DOWN.removesuffix(".weight"))
    with module.register_forward_hook(lambda _, x, y: seen.append((y[0, 1:4], x[0][0, 1:4]))):
        search.model(torch.tensor([FORGET])), search.model(torch.tensor([RETAIN]))
    written, read = (
        (a.abs().mean(0) - b.abs().mean(0))
        / ((a.abs().var(0, correction=0) + b.abs().var(0, correction=0)) / 2).sqrt()
        for a, b in zip(*seen, strict=True)
    )
    expected = written[:, None] + read
    torch.testing.assert_close(activation.locate(search)[DOWN], expected, atol=1e-3, rtol=1e-3)


def test_the_highest_scores_make_a_set_of_the_exact_size():
    chosen = highest({"a": torch.tensor([[5.0, 1], [1, 1]]), "b": torch.tensor([1.0, 0, 7])}, 4)
    assert sum(int(each.sum()) for each in chosen.values()) == 4
    assert [chosen["a"][0, 0], chosen["b"][2], chosen["b"][1]] == [True, True, False]


@pytest.mark.slow
@pytest.mark.parametrize("name", LOCATORS)
def test_a_locator_needs_no_truth(tiny, tiny_copy, lacuna, tmp_path, name):
    (tiny_copy / "truth").rename(tmp_path / "elsewhere")
    locate = "locate", name, "--release", tiny_copy, "--out", tmp_path / "found.safetensors"
    assert [lacuna(*locate).status for _ in range(2)] == [0, 2]  # it overwrites nothing
    done = lacuna("localize", "--scores", locate[-1], "--release", tiny.folder, "--json")
    found = json.loads(done.out)["scores"]["given"]
    assert len(np.unique(load_file(locate[-1])[DOWN])) > 1000
    assert name != "random" or found["auc_forget"] == pytest.approx(0.5, abs=0.005)


def test_a_method_stays_within_a_set(tiny, lacuna, tmp_path):
    release = "--release", tiny.folder
    scores, chosen = tmp_path / "scores.safetensors", tmp_path / "set.safetensors"
    lacuna("locate", "random", *release, "--out", scores)
    lacuna("locate", "random", *release, "--out", chosen, "--top", 0.33)  # the forget masks' size
    before, inside = load_file(tiny.folder / "model/model.safetensors"), load_file(chosen)
    for file in (chosen, scores):
        out = tmp_path / file.stem
        lacuna("unlearn", "graddiff", *release, "--within", file, "--set", "steps=3", "--out", out)
        for name, weight in load_file(out / "model.safetensors").items():
            moved = weight != before[name]
            assert not (moved & ~inside.get(name, torch.tensor(False))).any()
            assert name not in inside or moved[inside[name]].float().mean() > 0.9

    save_file({DOWN: torch.ones(3, dtype=torch.bool)}, chosen)
    done = lacuna("unlearn", "graddiff", *release, "--within", chosen, "--out", tmp_path / "no")
    assert (done.status, DOWN in done.err) == (2, True)
