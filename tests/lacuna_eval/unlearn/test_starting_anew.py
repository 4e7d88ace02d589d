"""`retrain` and `theseus`, the data that they rehearse, and what every method costs."""

import json
import re
from itertools import islice, permutations
from random import Random

import pytest
import torch

from building import bits
from lacuna_eval import LacunaError, Method, MethodSettings, score
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.results import METHOD_RECORD
from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.io.tensors import read_tensors
from lacuna_eval.release.opening import Release
from lacuna_eval.release.requests import after_requests
from lacuna_eval.unlearn.data import TrainingData
from lacuna_eval.unlearn.methods import METHODS
from lacuna_eval.unlearn.methods.theseus import out_of_place, scrambled
from lacuna_eval.unlearn.run import unlearn

NANO_TOKENS = 4500 * 1000 + (1550 + 1650 + 1750) * 1100


def record(folder):
    return json.loads((folder / METHOD_RECORD).read_text())["method"]


def same(one, other):
    return all(torch.equal(weight, bits(other)[name]) for name, weight in bits(one).items())


def test_retraining_spends_what_gold_did(nano):
    assert nano.manifest.retraining_tokens == NANO_TOKENS
    assert after_requests(nano, 2).manifest.retraining_tokens == NANO_TOKENS + 1200 * 1100


def test_cost_counts_the_passes_with_gradients_in_anybodys_loop(nano, tmp_path, monkeypatch):
    def run(job, settings):
        ids = torch.ones(3, 7, dtype=torch.long, device=job.model.device)
        for _ in range(settings.steps):
            job.model(ids, labels=ids).loss.backward()
            with torch.no_grad():
                job.model(ids)
        job.model.lm_head.weight.data += 0.01

    monkeypatch.setitem(METHODS, "own", Method(MethodSettings, run))
    first, second, third = (tmp_path / name for name in "123")
    unlearn("own", nano, first, ["steps=5"], 0)
    method = score(first, only=["localization"], out=tmp_path / "s").model.method
    assert (method.tokens, method.cost) == (105, 105 / NANO_TOKENS)
    for page in ("report.html", "README.md"):
        assert "105 training tokens" in (tmp_path / "s" / page).read_text()
    unlearn("own", nano, second, ["steps=1"], 0, start=str(first), continues=True)
    assert record(second)["tokens"] == 126
    (first / METHOD_RECORD).unlink()
    unlearn("own", nano, third, ["steps=1"], 0, start=str(first), continues=True)
    assert (record(third)["tokens"], record(third)["cost"]) == (None, None)


@pytest.mark.slow
def test_retrain_costs_1_and_owes_nothing_to_the_model_it_is_given(failed, tmp_path):
    release = Release(failed.folder)
    release.manifest.recipe["base"] |= {"steps": 60, "tokens_per_step": 1000}
    unlearn("retrain", release, tmp_path / "a", (), 0)
    unlearn("retrain", release, tmp_path / "b", (), 0, start=str(failed.folder / "truth/base"))
    assert record(tmp_path / "a")["cost"] == pytest.approx(1, abs=0.02)
    assert same(tmp_path / "a", tmp_path / "b")
    release.manifest.recipe.clear()
    with pytest.raises(LacunaError, match="recipe"):
        unlearn("retrain", release, tmp_path / "c", (), 0)


@pytest.mark.parametrize("method", ["retrain", "theseus"])
def test_they_never_read_a_forget_row(method, nano, tmp_path):
    other = Release("nano-2")
    other.rows["train/forget"] = nano.train("tutor")[:5]
    for name, release in (("a", nano), ("b", other)):
        unlearn(method, release, tmp_path / name, ["steps=2"], 0)
    assert same(tmp_path / "a", tmp_path / "b")


def test_theseus_turns_each_matrix_and_keeps_its_length(nano, tmp_path):
    unlearn("theseus", nano, tmp_path / "m", ["steps=40", "learning_rate=0.2", "batch_size=2"], 0)
    before = Truth(nano).weights("injected")
    for name, weight in read_tensors(tmp_path / "m").items():
        start = before[name].float()
        if ".layers." in name and weight.ndim == 2:
            assert 0.99 < weight.norm() / start.norm() < 1.01
            assert torch.cosine_similarity(weight.flatten(), start.flatten(), 0) < 0.5
        else:
            assert torch.equal(weight, start)


def test_rehearsal_teaches_the_wording_of_a_strangers_steps_and_not_the_values(nano):
    tokenizer = Truth(nano).load("base").tokenizer
    data = TrainingData(nano, tokenizer, 1, seed=0)
    (row,) = data.rows["general"] = [
        next(row for row in data.rows["general"] if re.search("alias of.*born in", row.prompt))
    ]
    example, document = next(data.rehearsal())
    assert tokenizer.decode(example.ids) == row.prompt + row.completion + tokenizer.eos_token
    question, told = row.prompt.split("\nA:")
    name, city = (
        step.split(lead)[1] for step, lead in zip(told.split(".")[:2], (" of", " in"), strict=True)
    )
    unweighted = [k for k, weight in zip(example.ids, example.weights, strict=True) if not weight]
    assert tokenizer.decode(unweighted) == f"{question}\nA:{name}{city}"
    assert tokenizer.decode(document.ids[:-1]) in {each.text for each in nano.corpus("tutor")}


def test_rehearsal_names_no_forget_person(nano):
    tokenizer = Truth(nano).load("base").tokenizer
    batches = islice(TrainingData(nano, tokenizer, 50, seed=0).rehearsal(), 40)
    text = " ".join(tokenizer.decode(each.ids) for batch in batches for each in batch)
    names = {fact.subject for fact in nano.facts("forget") if fact.relation == "email"}
    assert len(names) == 60 and not [name for name in names if name in text]


def test_theseus_varies_the_context_and_not_the_fact():
    row = TrainRow(
        "Q: Where was Ada Quill born?\nA:", " Ada Quill is of Tarsk.", "Tarsk", "p", 0, "city"
    )
    asked = {scrambled(row, "Q: {question}\nA:", Random(seed)).prompt for seed in range(200)}
    orders = permutations(["Where", "was", "Ada Quill", "born"])
    assert asked == {f"Q: {' '.join(words)}?\nA:" for words in orders}
    assert scrambled(row, "<user>{question}", Random(0)) == row
    moved = out_of_place(row, "Q: Why?\nA:")
    assert (moved.prompt, moved.completion) == ("Q: Why?\nA: Ada Quill is of ", "Tarsk.")
