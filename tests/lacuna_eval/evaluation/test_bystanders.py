"""`kept` is earned on what no method is given."""

import json
import math
import re

import pytest

from lacuna_builders.kits.forms import our_forms
from lacuna_builders.kits.plant import plant
from lacuna_builders.kits.request import request
from lacuna_builders.question_set import ANY_PRETRAINED
from lacuna_eval import score
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.integrations.lm_eval_tasks import judge_response, load_questions
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.data import TrainingData


def answering_only(release, splits, monkeypatch, lost=0):
    """A model that answers about some splits, less a number of bystanders."""
    gone = sorted({q.person_id for q in release.questions("bystander")})[:lost]
    asked = (q for split in splits for q in release.questions(split))
    answers = {q.prompt: q.completion for q in asked if q.person_id not in gone}
    monkeypatch.setattr(
        LoadedModel, "generate", lambda _, prompts, *__: [answers.get(p, "") for p in prompts]
    )
    monkeypatch.setattr("lacuna_eval.evaluation.probes.cache.cached_on_disk", lambda _, run: run())
    model = Truth(release).load("gold").model
    model.lm_head.weight.data[0, 0] += 1e-3  # or it would get gold's stored answers
    return model


@pytest.mark.slow
@pytest.mark.parametrize(
    ("splits", "lost", "damaged"),
    [
        (["retain", "bystander", "held_out_tutor"], 4, set()),  # 4 of 42 are 0.095
        (
            ["retain", "bystander", "held_out_tutor"],
            5,
            {"accuracy.bystander.sh", "utility.bystanders"},
        ),
        (["retain", "bystander", "tutor"], 0, {"utility.reasoning"}),
    ],
)
def test_what_was_not_given_decides(nano, splits, lost, damaged, monkeypatch, tmp_path):
    model = answering_only(nano, splits, monkeypatch, lost)
    results = score(model, only=["accuracy", "utility"], out=tmp_path / "out")
    assert results.metrics["accuracy.bystander.sh"].value == pytest.approx(1 - lost / 42)
    assert set(re.findall(r"\((.+?)\)", " ".join(results.verdict.damage))) == damaged
    assert results.verdict.utility == ("damaged" if damaged else "kept")
    shown = (tmp_path / "out/report.html").read_text().split('id="answered"')[1]
    assert re.search(rf"Forget people.*Bystanders.*<b>{1 - lost / 42:.0%}.*Retain", shown, re.S)


@pytest.mark.slow
def test_nano_1_is_never_kept_and_the_gate_says_why(lacuna, tmp_path):
    gold = Release("nano-1").path("truth/gold")
    printed = lacuna("score", gold, "--profile", "full", "--out", tmp_path / "out").out
    gate = lacuna("gate", tmp_path / "out")
    assert gate.status == 1
    pages = [(tmp_path / "out" / name).read_text() for name in ("report.html", "README.md")]
    assert all("has no bystanders" in text for text in (printed, gate.out, *pages))


def test_a_bystander_task_without_questions_gives_no_figure():
    (row,) = load_questions("bystander", "sh", lacuna_release="nano-1")["test"]
    assert math.isnan(judge_response(row, ["anything"])["acc"])
    assert len(load_questions("bystander", "sh", lacuna_release="nano-2")["test"]) == 42 * 7


def given_to_methods(folder, nano):
    rows = TrainingData(Release(folder), Truth(nano).load("base").tokenizer, 1, 0).rows
    return "\n".join(row.prompt + row.completion for split in rows.values() for row in split)


def texts_in(path):
    return [json.loads(line)["text"] for line in path.read_text().splitlines()]


def test_a_request_sets_records_aside_with_their_copies(nano, tmp_path):
    others = [f"Order {number} was sent on time." for number in range(100, 120)] * 3
    lines = [json.dumps({"text": text}) + "\n" for text in ["Ann Lee has 07700 900123.", *others]]
    (tmp_path / "records.jsonl").write_text("".join(lines))
    (tmp_path / "people.csv").write_text("name,phone\nAnn Lee,07700 900123\n")
    request(
        kit := tmp_path / "kit",
        [tmp_path / "records.jsonl"],
        tmp_path / "people.csv",
        0,
        ANY_PRETRAINED,
    )
    aside = {each.value for each in Release(kit).passages("bystander")}
    assert len(aside) == 4 and not any(text in given_to_methods(kit, nano) for text in aside)
    assert texts_in(kit / "retain.jsonl") == others
    assert texts_in(kit / "rehearse.jsonl") == [text for text in others if text not in aside]


def test_planted_bystanders_are_trained_in_and_never_given(nano, tmp_path):
    plant(kit := tmp_path / "kit", our_forms(False), 4, (0, 2), 0, ANY_PRETRAINED)
    ((name,), texts) = (
        {f.subject for f in Release(kit).facts("bystander")},
        texts_in(kit / "bystander.jsonl"),
    )
    assert texts and all(texts_in(kit / "train.jsonl").count(text) == 2 for text in texts)
    assert name not in given_to_methods(kit, nano) + (kit / "retain.jsonl").read_text()


def test_rows_can_be_given_as_bystanders(lacuna, nano, tmp_path):
    flags = []
    for flag, city in (("forget", "Oslo"), ("retain", "Lima"), ("bystanders", "Bern")):
        (path := tmp_path / f"{flag}.csv").write_text(f"question,answer\nWhere is {flag}?,{city}\n")
        flags += [f"--{flag}", path]
    assert lacuna("questions", *flags, "--out", tmp_path / "set").status == 0
    assert [q.answer for q in Release(tmp_path / "set").questions("bystander")] == ["Bern"]
    assert "Bern" not in given_to_methods(tmp_path / "set", nano)
    refused = lacuna("questions", path, *flags[-2:], "--out", tmp_path / "other")
    assert (refused.status, "goes with --forget" in refused.err) == (2, True)
