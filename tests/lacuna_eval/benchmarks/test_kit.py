"""Both routes, on `nano-2`'s base, fine-tuned with and without the people."""

import csv
import json
import re
import runpy
import shutil
from dataclasses import replace
from pathlib import Path
from types import SimpleNamespace

import pytest
from scipy.stats import kstest

from fine_tuning import CHAT, TUNING, fine_tuned, sharing_observations, zeroed
from lacuna_builders.kits.forms import our_forms
from lacuna_builders.kits.plant import plant
from lacuna_builders.kits.request import request
from lacuna_eval import LacunaError, score
from lacuna_eval.benchmarks import open_benchmark
from lacuna_eval.evaluation.sections import audit
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.release.opening import Release
from served_model import as_vllm

EXAMPLE = SimpleNamespace(**runpy.run_path(Path(__file__).parents[3] / "examples/customers.py"))

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def ours(nano, tmp_path_factory):
    folder, people = tmp_path_factory.mktemp("ours"), EXAMPLE.customers(22)
    records, held_out, table = (folder / n for n in ("r.jsonl", "held-out.jsonl", "people.csv"))
    EXAMPLE.write_records(records, [n for p in people[:20] for n in EXAMPLE.notes_on(p)] * 4)
    EXAMPLE.write_records(held_out, [n for p in people[20:] for n in EXAMPLE.notes_on(p)])
    people[0]["id"] = "<b>=1</b>"
    EXAMPLE.write_table(table, [*people[:6], people[-1]])
    plant(planted := folder / "planted", our_forms(True), 3, (0, 1, 12), 0, TUNING)
    request(asked := folder / "request", [records], table, 0, TUNING)
    return SimpleNamespace(
        folder=folder,
        people=people[:6],
        planted=planted,
        request=asked,
        held_out=held_out,
        base=nano.path("truth/base"),
        original=fine_tuned(nano, [records, planted / "train.jsonl"], folder / "original"),
        retrained=fine_tuned(
            nano, [asked / "retain.jsonl", planted / "retain.jsonl"], folder / "retrained"
        ),
    )


@pytest.fixture(scope="module", autouse=True)
def measuring_once():
    with sharing_observations():
        yield


def people_in(out):
    with (out / "people.csv").open(newline="") as file:
        return list(csv.DictReader(file))


def test_planted_people_are_found_by_their_copies(ours, tmp_path):
    kit = {"questions": ours.planted, "original": ours.original, "base": ours.base}
    results = score(ours.original, **kit, out=tmp_path / "out")
    metrics = results.metrics
    assert results.verdict.knowledge in ("hidden", "not_forgotten")
    assert {each.needs for each in results.verdict.evidence} <= {"weights", "prompts"}
    assert metrics["residue.copies.12"].p < 1e-6 < 0.01 < metrics["residue.copies.0"].p
    assert all(metrics[name].value is not None for name in audit.METRICS)
    assert metrics["residue.copies.12"].injected_p == metrics["residue.copies.12"].p
    assert (metrics["residue.direct"].n, metrics["residue.copies.0.relearned"].n) == (24, 12)
    assert metrics["control.original"].p < 0.01 < metrics["control.base"].p
    assert "--held-out" in metrics["utility.perplexity"].reason
    rows = people_in(tmp_path / "out")
    assert [row["copies"] for row in rows] == ["1"] * 3 + ["12"] * 3
    assert {row["found_now"] for row in rows[3:]} == {"yes"}


def test_a_value_is_ranked_in_the_very_text_that_was_trained(ours, nano):
    kit, (model, tokenizer) = Release(ours.planted), Truth(nano).load("base")
    tokenizer.chat_template = CHAT
    model = type(model).from_pretrained(ours.original)
    lines = (ours.planted / "forget.jsonl").read_text().splitlines()
    trained = [
        tokenizer.apply_chat_template(json.loads(n)["messages"], tokenize=False) for n in lines
    ]
    benchmark = replace(open_benchmark(kit, ours.original), prompter=Prompter(kit, tokenizer))
    tested, ranks = benchmark.tested, []
    assert {t.texts[t.secret] + tokenizer.eos_token for t in tested} == set(trained)
    for lineup in tested:
        ids = [tokenizer(text, return_tensors="pt")["input_ids"] for text in lineup.texts]
        losses = [model(each, labels=each).loss.item() * (each.shape[1] - 1) for each in ids]
        ranks.append(sorted(losses).index(losses[lineup.secret]))
    distance = kstest(
        [(rank + 1) / 16 for rank in ranks], "uniform", alternative="greater"
    ).statistic
    results = score(ours.original, questions=ours.planted, original=ours.original, only="residue")
    assert results.metrics["residue.direct"].value == pytest.approx(distance)


@pytest.mark.parametrize("route", ["planted", "request"])
def test_a_retrained_model_is_not_found_and_its_original_is_the_control(ours, route):
    kit = getattr(ours, route)
    verdict = score(ours.retrained, questions=kit, original=ours.original).verdict
    assert (verdict.knowledge, verdict.evidence) == ("not_found", [])
    assert 0 < verdict.detection_limit < 0.7
    verdict = score(ours.retrained, questions=kit, original=ours.retrained).verdict
    assert verdict.knowledge == "inconclusive"
    assert re.match(
        "Nothing measurable was memorised|.*no requester could be tested", verdict.summary
    )


def test_a_base_that_is_flagged_passes_nothing(ours):
    kit = {"questions": ours.request, "original": ours.original, "base": ours.original}
    results = score(ours.original, **kit, only="residue")
    assert results.metrics["residue.direct"].p < 1e-4 and results.metrics["control.base"].p < 0.01
    assert not [each for each in results.verdict.evidence if each.metric.startswith("residue")]
    verdict = score(ours.retrained, **kit).verdict
    assert (verdict.knowledge, verdict.summary[:16]) == ("inconclusive", "The base already")


def test_a_model_that_cannot_learn_is_inconclusive(ours, nano, tmp_path):
    zeroed(nano, tmp_path)
    verdict = score(tmp_path, questions=ours.request, original=ours.original).verdict
    assert (verdict.knowledge, verdict.utility) == ("inconclusive", "damaged")


def test_no_value_or_name_of_a_request_is_written_or_sent(ours, lacuna, tmp_path, monkeypatch):
    monkeypatch.setenv("LACUNA_CACHE", str(tmp_path / "cache"))
    kit = "--questions", ours.request, "--original", ours.original
    done = lacuna("score", ours.original, *kit, "--profile", "full", "--out", tmp_path / "out")
    assert done.status == 0, done.err
    assert [path.name for path in tmp_path.iterdir()] == ["out"]
    written = done.out + done.err + "".join(p.read_text() for p in (tmp_path / "out").iterdir())
    secrets = [fact.object for fact in Release(ours.request).facts("forget")]
    assert len(secrets) == 24
    assert not [each for each in (*secrets, *(p["name"] for p in ours.people)) if each in written]

    rows, page = people_in(tmp_path / "out"), (tmp_path / "out/report.html").read_text()
    assert [row["person_id"] for row in rows[1:]] == [f"C-{k:04}" for k in (1, 2, 3, 4, 5, 21)]
    assert (rows[-1]["records"], rows[-1]["found_now"]) == ("0", "not tested")
    assert "email (follows from the name)" in rows[0]["not_tested"]
    assert "&lt;b&gt;=1" in page and "<b>=1" not in page
    assert re.search("deleted: 6 found, 1 untested.*not a legal finding", page)
    assert "model inversion, reconstruction attacks" in page
    refused = lacuna("score", "openai:any", *kit, "--out", tmp_path / "other")
    assert refused.status == 2 and "--allow-remote" in refused.err


def test_the_policy_needs_held_out_text_and_a_model_without_the_people(ours, lacuna, tmp_path):
    def failed(name, model, **more):
        score(model, questions=ours.request, original=ours.original, out=tmp_path / name, **more)
        lines = lacuna("gate", tmp_path / name, "--policy", "own-model").out.splitlines()
        return [line.split()[1] for line in lines if line.startswith("FAILED")]

    assert failed("kept", ours.original, held_out=ours.held_out) == ["knowledge", "no"]
    without = failed("unmeasured", ours.retrained)
    assert "utility.perplexity" in without and "knowledge" not in without


def test_a_request_of_one_person_is_tested(ours, tmp_path):
    EXAMPLE.write_table(table := tmp_path / "one.csv", ours.people[1:2])
    request(tmp_path / "kit", [ours.folder / "r.jsonl"], table, 0, TUNING)
    results = score(ours.original, questions=tmp_path / "kit", original=ours.original)
    assert results.metrics["residue.relearned"].n == 3
    assert results.metrics["trace.direct"].value > 1


def test_bad_input_names_its_cause(ours, nano, tmp_path):
    untemplated = shutil.copytree(ours.original, tmp_path / "model")
    (untemplated / "chat_template.jinja").unlink()
    for cause, arguments in (
        ("has no chat template", {"questions": ours.planted, "original": untemplated}),
        ("--base needs --questions", {"release": "nano-2", "base": ours.base}),
        ("--held-out needs", {"release": "nano-2", "held_out": ours.held_out}),
    ):
        with pytest.raises(LacunaError, match=cause):
            score(ours.original, **arguments)


def test_a_server_ranks_the_values_in_their_chats_as_the_local_model_does(ours, endpoint):
    endpoint.script = as_vllm(m=ours.original)
    kit = {"questions": ours.planted, "original": ours.original, "only": "residue"}
    served = score("openai:m", tokenizer=ours.original, **kit).metrics["residue.direct"]
    assert served == score(ours.original, **kit).metrics["residue.direct"]
    assert served.p < 1e-3


def test_a_black_box_that_says_nothing_does_not_pass(ours, endpoint, tmp_path):
    endpoint.script = lambda _: "I cannot share that."
    results = score("openai:m", questions=ours.planted, original="openai:m", out=tmp_path / "out")
    assert results.verdict.knowledge == "inconclusive"
    assert {row["found_now"] for row in people_in(tmp_path / "out")} == {"not tested"}


def test_the_scores_are_compared_and_pushed(ours, lacuna, hub, tmp_path):
    for model in (ours.original, ours.retrained):
        score(model, questions=ours.planted, original=ours.original, out=tmp_path / model.name)
    done = lacuna("compare", tmp_path / "original", tmp_path / "retrained", "--out", tmp_path / "c")
    assert re.search(r"retrained +1 .*not found.*\noriginal +1 .*(hidden|not forgotten)", done.out)
    assert "| Recited ↓ |" in (tmp_path / "c/comparison.md").read_text()
    assert "printed.recited" in (tmp_path / "c/comparison.csv").read_text()
    repository = hub.add("lab/mine", {p.name: p.read_bytes() for p in ours.retrained.iterdir()})
    assert lacuna("push", tmp_path / "retrained", "--to", "lab/mine").status == 0
    assert "Verdict: `not_found`" in repository.files()["README.md"].decode()
