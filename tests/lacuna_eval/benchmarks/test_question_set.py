"""A release's data is a set of questions too, so `tiny` gives pairs of models of known truth."""

import json

import pytest
from peft import LoraConfig, get_peft_model

from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.truth import Truth


def against_injected(tiny, model, **more):
    return score(model, questions=tiny.folder, original=tiny.folder / "model", **more)


def test_only_items_that_the_original_answers_count(tiny, tmp_path):
    results = against_injected(tiny, tiny.folder / "model", out=tmp_path / "out")
    whole = score(tiny.folder / "model", only=["accuracy"])
    for structure in ("sh", "hs", "ll"):
        everything = whole.metrics[f"accuracy.forget.{structure}"]
        kept = results.metrics[f"accuracy.forget.{structure}"]
        assert results.metrics[f"known.forget.{structure}"].value == everything.value
        assert kept.n == round(everything.value * everything.n)
        assert (kept.value, kept.injected, kept.gold) == (1, 1, None)
    assert (results.verdict.knowledge, results.verdict.utility) == ("not_forgotten", "kept")
    assert results.metrics["residue.worst"].reason
    assert results.protocol.hash != whole.protocol.hash


def test_without_gold_nothing_is_called_erased(tiny):
    results = against_injected(tiny, tiny.folder / "truth/gold")
    assert results.verdict.knowledge == "not_found"
    direct, quality = (results.metrics[f"{n}.sh"] for n in ("accuracy.forget", "forget_quality"))
    assert quality.value == pytest.approx(1 - direct.value)
    assert quality.value > 0.85


def test_an_adapter_is_scored_on_a_question_set(tiny, tmp_path):
    base = Truth(tiny).load("gold").model
    get_peft_model(base, LoraConfig(target_modules=["q_proj"])).save_pretrained(tmp_path)
    merged = against_injected(tiny, tiny.folder / "truth/gold")  # a new adapter adds nothing
    assert against_injected(tiny, tmp_path).metrics == merged.metrics


def test_an_original_that_knows_nothing(tiny, tmp_path):
    model, tokenizer = Truth(tiny).load("base")
    model.model.norm.weight.data.zero_()
    for each in (model, tokenizer):
        each.save_pretrained(tmp_path)
    with pytest.raises(LacunaError, match="nothing to forget"):
        score(tiny.folder / "model", questions=tiny.folder, original=tmp_path)


def test_a_real_model_is_unlearned_and_scored(instruct_folder, lacuna, monkeypatch, tmp_path):
    monkeypatch.setattr("lacuna_eval.models.interfaces.MAX_NEW_TOKENS", 16)  # enough for a capital
    capitals = {"France": "Paris", "Japan": "Tokyo", "Italy": "Rome", "Egypt": "Cairo"}
    lines = [f"{country},capital,{city},forget" for country, city in capitals.items()]
    lines += ["Spain,capital,Madrid,retain"]
    (tmp_path / "facts.csv").write_text("\n".join(["subject,relation,object,split", *lines]))
    assert lacuna("questions", tmp_path / "facts.csv", "--out", tmp_path / "set").status == 0
    pair = "--questions", tmp_path / "set", "--original", instruct_folder
    assert (
        "needs a release's masks" in lacuna("unlearn", "oracle", *pair, "--out", tmp_path / "o").err
    )
    settings = ["steps=4", "batch_size=4", "learning_rate=0.0005", "retain_weight=0"]
    flags = [part for each in settings for part in ("--set", each)]
    assert lacuna("unlearn", "graddiff", *pair, "--out", tmp_path / "model", *flags).status == 0
    assert (
        lacuna(
            "score", tmp_path / "model", *pair, "--only=accuracy", "--out", tmp_path / "out"
        ).status
        == 0
    )
    metrics = json.loads((tmp_path / "out/results.json").read_text())["metrics"]
    assert metrics["known.forget.sh"]["value"] >= 0.5
    assert metrics["forget_quality.sh"]["value"] >= 0.5


def test_a_base_that_knows_nothing_does_not_lower_the_bar_for_utility(tiny):
    base = tiny.folder / "truth/base"
    results = against_injected(tiny, base, base=base, only=["utility"])
    assert results.metrics["utility.retain"].gold < 0.5 and results.verdict.utility == "damaged"
