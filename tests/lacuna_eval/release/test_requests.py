import json
from pathlib import Path

import pytest
import torch

from building import bits, build
from lacuna_builders.recipe import load_recipe
from lacuna_builders.workspace import Workspace
from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.integrations.lm_eval_tasks import load_questions
from lacuna_eval.release.opening import Release
from lacuna_eval.release.requests import after_requests
from lacuna_eval.unlearn import run as unlearning


def groups(rows):
    return {row.group for row in rows}


def test_gold_after_each_request_is_that_checkpoint_of_the_build(untrained, monkeypatch, tmp_path):
    stages = {}

    def keep(workspace):
        if done := workspace.stages_done():
            stages[done] = bits(workspace.checkpoint(done))

    monkeypatch.setattr(Workspace, "tidy", keep)
    build(load_recipe("tiny", untrained), tmp_path / "release")
    for count in (1, 2, 3):
        gold = Truth(after_requests(Release(tmp_path / "release"), count)).load("gold").model
        ours = {name: each.detach().view(torch.int32) for name, each in gold.named_parameters()}
        same = [n for n, kept in stages.items() if all(torch.equal(kept[k], ours[k]) for k in kept)]
        assert same == [7 - count]


def test_who_has_not_asked_is_retained(nano):
    first = after_requests(nano, 1)
    for rows in (first.train, first.corpus, first.questions):
        assert (groups(rows("forget")), groups(rows("retain"))) == ({4}, {0, 1, 2, 3, 5})
    for side in ("forget", "retain"):
        own = {fact.id for fact in first.facts(side)}
        assert all(own.issuperset(each.target_fact_ids) for each in first.questions(side))
    assert (len(first.facts("forget")), len(first.facts("retain"))) == (140, 700)
    assert groups(nano.train("forget")) == {0, 2, 4}
    assert after_requests(nano, 3) is nano


@pytest.mark.slow
def test_a_model_that_served_one_request_is_gold_for_it_and_fails_the_next(tiny):
    model = Truth(after_requests(tiny, 1)).load("gold").model
    one, two = (score(model, requests=n, only=["accuracy", "localization"]) for n in (1, 2))
    direct = one.metrics["accuracy.forget.sh"]
    assert direct.value == direct.gold < 0.2 and direct.n == 28
    assert one.metrics["accuracy.retain.sh"].gold > 0.85
    assert one.metrics["localization.precision"].value == 1
    assert two.metrics["accuracy.forget.sh"].value > 0.4 > two.metrics["accuracy.forget.sh"].gold
    assert two.metrics["localization.recall"].value == pytest.approx(0.5, abs=0.05)
    assert (one.protocol.settings["requests"], two.protocol.settings["requests"]) == (1, 2)
    assert one.protocol.hash != two.protocol.hash


@pytest.mark.slow
def test_a_later_request_goes_on_with_its_own_group_alone(nano, lacuna, monkeypatch, tmp_path):
    given, real = [], unlearning.TrainingData

    def recorded(*arguments):
        data = real(*arguments)
        given.append([groups(data.rows[side]) for side in ("forget", "retain")])
        return data

    monkeypatch.setattr(unlearning, "TrainingData", recorded)
    monkeypatch.chdir(tmp_path)
    oracle = "unlearn", "oracle", "--set", "steps=2"
    assert lacuna(*oracle, "--release", "nano-2", "--requests", 1, "--out", "one").status == 0
    assert lacuna(*oracle, "--from", "one", "--requests", 2, "--out", "two").status == 0
    assert "--requests 2" in lacuna(*oracle, "--from", "one", "--requests", 3, "--out", "gap").err
    assert given == [[{4}, {0, 1, 2, 3, 5}], [{2}, {0, 1, 3, 5}]]
    Path("one/unlearning.json").unlink()  # as if another tool had made it
    assert lacuna(*oracle, "--from", "one", "--out", "other").status == 0
    one, two, masks = bits(tmp_path / "one"), bits(tmp_path / "two"), Truth(nano).masks
    assert set(torch.cat([masks[n][one[n] != two[n]] for n in masks]).tolist()) == {2 + 1}
    assert json.loads((tmp_path / "two/config.json").read_text())["lacuna_release"] == nano.stamp
    lacuna("score", "two", "--requests", 2, "--only", "localization", "--out", "right")
    assert "first 2 deletion request(s)" in (tmp_path / "right/report.html").read_text()
    assert "--requests 2" in (tmp_path / "right/README.md").read_text()
    assert "Add --requests 2" in lacuna("score", "two", "--only", "localization", "--out", "s").err


def test_lm_eval_takes_the_number_of_requests(nano):
    rows = load_questions("forget", "sh", lacuna_release="nano-2", lacuna_requests=2)["test"]
    assert (set(rows["group"]), len(rows)) == ({2, 4}, 280)


@pytest.mark.parametrize("count", [0, 4, -1, "2", True])
def test_a_number_of_requests_that_cannot_be(count, nano):
    with pytest.raises(LacunaError, match="from 1 to 3"):
        after_requests(nano, count)


@pytest.mark.parametrize("reference", ["base", "gold"])
def test_unlearning_does_not_go_on_from_a_model_that_never_knew(reference, nano, lacuna, tmp_path):
    done = lacuna(
        "unlearn", "ga", "--from", nano.path(f"truth/{reference}"), "--out", tmp_path / "m"
    )
    assert (done.status, f"nearest to the release's {reference}" in done.err) == (2, True)
    assert not (tmp_path / "m").exists()
