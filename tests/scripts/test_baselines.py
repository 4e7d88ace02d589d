import re
import shutil
from itertools import permutations
from pathlib import Path

import pytest
import torch

from baseline import claims, jobs, requests
from baseline.agreement import agreement_plot, agreement_table, rank_correlation
from baseline.bench import Bench
from baseline.entries import ENTRIES, PRETRAINED, RELEASE, STOPPED, Doubling, Entry
from baseline.figures import Figures, Scored, Study, figure_file
from baseline.pages import write_pages
from baseline.recovery import read_samples, recovery_by_judge
from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.tuning import Trial, TuningRecord
from lacuna_eval.release.named import ARCHIVES
from lacuna_eval.release.opening import Release
from lacuna_eval.tuning.space import plan
from lacuna_eval.unlearn.methods import METHODS

DOCS = Path(__file__).parents[2] / "docs"


@pytest.fixture
def figures():
    return figure_file(DOCS / "baselines.json", DOCS).read()


def test_every_method_but_retraining_has_the_same_budget():
    assert {ENTRIES[RELEASE][name].trials for name in METHODS if name != "retrain"} == {8}


@pytest.mark.parametrize("name", ENTRIES)
def test_the_stored_searches_are_those_of_todays_methods(name, figures):
    for label, record in figures.studies[name].searches.items():
        entry = ENTRIES[name][label]
        assert record.search == plan(entry.method, Release(name), entry.held(figures), (), seed=0)


def test_the_pretrained_release_takes_its_settings_from_the_figures_of_the_small_one(figures):
    entry, record = ENTRIES[PRETRAINED]["wga"], figures.studies[RELEASE].searches["wga"]
    record.best.setting["beta"] = 3.0
    held = dict(each.split("=") for each in entry.held(figures))
    assert (held["beta"], held["steps"]) == ("3.0", "60") and "learning_rate" not in held
    record.trials.pop()
    for unready in (figures, Figures()):
        with pytest.raises(LacunaError, match="Measure nano-2 first"):
            entry.held(unready)


@pytest.mark.parametrize(("least", "trials"), [(3, 3), (1, 1), (999, 8)])
def test_the_rate_is_doubled_until_the_answers_stop(least, trials, nano):
    entry, search = Doubling("ga"), plan("ga", nano, (), (), seed=0)
    search.start["learning_rate"] = 1
    record = TuningRecord(search=search)
    while not entry.is_tuned(record):
        setting = entry.next_setting(record)
        answers = STOPPED if setting["learning_rate"] >= least else STOPPED + 0.01
        record.trials.append(
            Trial(setting=setting, merit=0, validation={"accuracy.forget.sh": answers})
        )
    assert [trial.setting["learning_rate"] for trial in record.trials] == [
        2**k for k in range(trials)
    ]
    assert entry.chosen(record).setting == {"learning_rate": 2 ** (trials - 1)}


@pytest.mark.slow
def test_the_model_of_the_chosen_trial_is_not_unlearned_again(tiny, figures, tmp_path, monkeypatch):
    entries = {"mine": Doubling("ga", ("steps=1",), trials=1)}
    with (file := figure_file(tmp_path / "figures.json", tmp_path)).changing() as stored:
        stored.studies = figures.studies
    bench = Bench(tiny, entries, tmp_path / "tiny", file)
    bench.try_once("mine")
    monkeypatch.delattr("baseline.bench.unlearn")
    assert (bench.model("mine", 0) / "model.safetensors").is_file()


def test_the_docs_and_the_package_have_the_stored_figures(figures, tmp_path):
    pages, root = ("docs/baselines.md", "docs/claims.md", "README.md"), DOCS.parent
    (docs := tmp_path / "docs").mkdir()
    for name in pages:
        text = (root / name).read_text()
        (tmp_path / name).write_text(re.sub(r"(<!-- (?!end)\w+ -->\n)", r"\1stale", text))
    write_pages(figures, docs, tmp_path)
    for name in pages:
        assert (tmp_path / name).read_text() == (root / name).read_text()
    written, shipped = (
        {path.name: path.read_text() for path in folder.glob("*-baselines.json")}
        for folder in (tmp_path, ARCHIVES)
    )
    assert written == shipped and shipped
    for plot in ("baselines.svg", "baselines-smol.svg"):
        assert "simnpo" in (docs / plot).read_text()


@pytest.mark.slow
def test_the_work_resumes_from_the_figures_alone(tiny, failed, tmp_path):
    entries = {"mine": Entry("ga", ("steps=2",), trials=2, seeds=(1,))}
    file = figure_file(tmp_path / "figures.json", tmp_path / "runs")
    bench, done = Bench(tiny, entries, tmp_path / "runs/tiny", file), []
    while job := next(jobs.left(bench, ["mine"], jobs.STAGES), None):
        job[1]()
        done.append(job[0])
        shutil.rmtree(tmp_path / "runs")
    assert done == ["tiny mine", "tiny mine", "tiny mine 1 quick"]
    (run,), best = bench.study().runs, bench.study().searches["mine"].best
    assert run.settings.items() >= {"method": "ga", "steps": 2, **best.setting}.items()
    assert run.intervals["residue.worst"][0] <= run.metrics["residue.worst"]
    with file.changing() as figures:  # so that one more trial is the best
        for trial in figures.studies["tiny"].searches["mine"].trials:
            trial.merit = -1
    bench.try_once("mine")
    assert not bench.study().runs
    with pytest.raises(LacunaError, match="other --figures"):
        Bench(failed, entries, tmp_path / "runs/failed", file).study()


def test_the_five_best_keep_the_model_and_leave_the_least():
    labels = list(ENTRIES[RELEASE])
    study = study_of("quick", {k: {"residue.worst": -n} for n, k in enumerate(labels)})
    assert requests.best_methods(study) == []
    study.runs *= 3
    study.under("quick", "undo")[0].utility = "damaged"
    assert requests.best_methods(study) == ["ark_default", "anchor", "theseus", "frp", "repselect"]


def test_rank_correlation():
    assert rank_correlation([1, 2, 3, 9], [2, 3, 7, 8]) == pytest.approx((1, 1, 1, 2 / 24))
    # The interval is tanh(atanh(0.8) ± 1.96 √((1 + 0.8² / 2) / (4 - 3))).
    found = rank_correlation([1, 2, 3, 9], [3, 2, 7, 8])
    assert found[:3] == pytest.approx((1 - 12 / 60, -0.8188, 0.9975), abs=1e-4)
    # With eight methods the orders are sampled. Here they are counted.
    ours, theirs = range(8), [2, 0, 4, 1, 7, 3, 5, 6]
    gaps = [sum((a - b) ** 2 for a, b in enumerate(each)) for each in (theirs, *permutations(ours))]
    exact = 2 * sum(gap <= gaps[0] for gap in gaps[1:]) / len(gaps[1:])
    assert rank_correlation(ours, theirs).p == pytest.approx(exact, abs=0.01)


def test_methods_are_paired_by_name_and_gold_is_left_out():
    def study(residues):
        metrics = {
            k: {"residue.worst": r, "utility.bystanders": 1 - r} for k, r in residues.items()
        }
        return study_of("quick", metrics)

    small = study({"gold": 0, "a": 0.1, "b": 0.2, "c": 0.3, "d": 0.9, "e": 0.5})
    large = study({"gold": 0, "d": 0.8, "c": 0.7, "b": 0.2, "a": 0.3})
    assert agreement_table(small, large).count("| 4 | **0.80** | -0.82 to 1.00 |") == 2
    assert "bystanders on smol-1" in agreement_plot(small, large)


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
    same = {"protocol": "", "settings": None, "seed": 0, "intervals": {}, "knowledge": "hidden"}
    runs = [
        Scored(label=label, scored_as=profile, utility="kept", metrics=own, **same)
        for label, own in metrics.items()
    ]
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
