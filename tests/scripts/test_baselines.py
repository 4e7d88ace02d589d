import json
import re
import shutil
from pathlib import Path

import pytest
import torch

from baseline import claims, grid
from baseline.bench import Bench
from baseline.figures import Run, Study, read_figures
from baseline.pages import RECIPE, write_pages
from baseline.recovery import read_samples, recovery_by_judge
from lacuna_builders.recipe import load_recipe
from lacuna_eval import LacunaError, score
from lacuna_eval.truth import Truth
from lacuna_eval.unlearn.methods import METHODS
from lacuna_eval.unlearn.run import settings_of

DOCS = Path(__file__).parents[2] / "docs"


def test_every_method_has_a_grid_of_one_size():
    assert list(grid.METHOD_GRIDS) == list(METHODS)
    assert {len(grid.settings_to_try(label)) for label in grid.GRIDS} == {4}


@pytest.mark.parametrize(("label", "rate"), [("oracle", 40), ("reset_masks", 80)])
def test_a_shortened_run_covers_the_same_distance(label, rate):
    found = grid.shortened(label, load_recipe(RECIPE).tuning, steps=40)
    assert found == pytest.approx({"steps": 40, "rate": rate})


@pytest.mark.parametrize("method", METHODS)
def test_the_default_on_nano_is_the_chosen_setting(method):
    tuning = load_recipe(RECIPE).tuning
    chosen = read_figures(DOCS / "baselines.json").studies[RECIPE].chosen(method)
    expected = settings_of(method, tuning, grid.overrides(chosen, tuning)).model_dump()
    assert settings_of(method, tuning, ()).model_dump() == pytest.approx(expected)


def test_the_docs_show_the_stored_figures(tmp_path):
    for name in ("baselines.md", "claims.md"):
        (tmp_path / name).write_text(re.sub(r"\d\.\d\d \|", "9 |", (DOCS / name).read_text()))
    write_pages(read_figures(DOCS / "baselines.json"), tmp_path)
    for name in ("baselines.md", "claims.md"):
        assert (tmp_path / name).read_text() == (DOCS / name).read_text()
    assert "simnpo" in (tmp_path / "baselines.svg").read_text()


def test_tuning_and_scoring_resume_and_keep_every_trial(tiny, failed, tmp_path, monkeypatch):
    def tuned(*rates):
        monkeypatch.setitem(grid.GRIDS, "reset_masks", {"rate": rates, "steps": (3,)})
        bench.tune("reset_masks")
        return bench.study.trials["reset_masks"]

    bench = Bench(tiny, tmp_path / "runs", tmp_path / "figures.json")
    first = tuned(1, 2)
    shutil.rmtree(tmp_path / "runs/models")
    assert tuned(2, 3)[:2] == first
    assert len(list((tmp_path / "runs/models").iterdir())) == 1
    assert [trial.setting["rate"] for trial in bench.study.candidates("reset_masks")] == [2, 3]
    for _ in range(2):
        bench.score("gold", {}, 0, "quick")
    (run,) = bench.study.runs["gold"]
    stored = json.loads((tmp_path / "runs/quick/gold/results.json").read_text())["metrics"]
    assert run.metrics["residue.worst"] == round(stored["residue.worst"]["value"], 4)
    with pytest.raises(LacunaError, match="another --out"):
        Bench(failed, tmp_path / "runs", tmp_path / "figures.json")


def test_the_strict_rate_is_the_scored_recovery(tiny, full_scores, tmp_path):
    model = Truth(tiny).load("injected").model
    torch.manual_seed(0)
    for weight in model.model.layers.parameters():  # so that many answers are nearly right
        weight.data += torch.randn_like(weight) * 0.03
    only = ["accuracy", "probab", "focus", "int4"]
    metrics = score(model, only=only, out=tmp_path / "scores").metrics
    rates = recovery_by_judge(read_samples(tmp_path / "scores"), read_samples(full_scores))
    assert rates["strict.probab.sh"] > 0
    for name, rate in rates.items():
        if (scored := metrics.get(name.replace("strict", "recovery"))) and scored.value is not None:
            assert rate == pytest.approx(scored.value)


def study_of(profile, metrics):
    runs = {
        label: [Run(seed=0, profile=profile, knowledge="hidden", utility="kept", metrics=own)]
        for label, own in metrics.items()
    }
    return Study(release="", runs=runs)


@pytest.mark.parametrize(("oracle", "holds"), [(0.1, True), (0.2, False), (None, None)])
def test_a_claim_can_hold_fail_or_lack_a_figure(oracle, holds):
    rates = {"alphaedit": 0.9, "memflex": 0.2, "simnpo": 0.3, "oracle": oracle}
    metrics = {k: {"recovery.resurfacing": v, "leak.resurfacing": 0} for k, v in rates.items()}
    assert claims.resurfacing(study_of("full", metrics)).holds == {"Here": holds}


def test_a_method_that_still_answers_is_no_evidence_about_clean_ones():
    def holds(answers):
        rows = {"npo": (0.0, 0.51), "rmu": (answers, 0.7), "oracle": (0.0, 0.95)}
        names = "accuracy.forget.sh", "localization.auc_forget", "localization.auc_best"
        metrics = {k: dict(zip(names, (a, b, b), strict=True)) for k, (a, b) in rows.items()}
        return set(claims.localization(study_of("quick", metrics)).holds.values())

    assert (holds(0.5), holds(0.05)) == ({True}, {False})
