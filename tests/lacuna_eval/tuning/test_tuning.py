import json
import shutil

import pytest

from building import bits
from lacuna_eval import LacunaError
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.tuning import Range, Search, Trial, TuningRecord
from lacuna_eval.judge.grading import Judge
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.tuning.merit import Validation, merit
from lacuna_eval.tuning.search import Tuner, next_setting
from lacuna_eval.tuning.space import plan
from lacuna_eval.tuning.tuned import tuned_settings
from lacuna_eval.unlearn.methods import METHODS
from lacuna_eval.unlearn.run import settings_of
from tutorials import ROOT

OWN_METHOD = """
from lacuna_eval import LacunaError, Method, MethodSettings

class Settings(MethodSettings):
    strength: float = 1.0

def loss(job, settings):
    if settings.strength > 50:
        raise LacunaError("Too strong.")
    return job.nll(next(job.retain)) - settings.strength * job.nll(next(job.forget))

ASCENT = Method.minimizing(Settings, loss)
"""
METHOD = "tuned_method:ASCENT"


@pytest.fixture
def tune(nano, lacuna, tmp_path, monkeypatch):
    """On a copy with no truth, no scored question and no facts, which hold the decoys."""
    hidden = shutil.ignore_patterns("truth", "questions", "facts", "people", "references")
    copy = shutil.copytree(nano.folder, tmp_path / "release", ignore=hidden)
    (tmp_path / "tuned_method.py").write_text(OWN_METHOD)
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr("lacuna_eval.tuning.merit._MOST_QUESTIONS", 10)
    monkeypatch.setattr("lacuna_eval.tuning.merit._MOST_LINEUPS", 24)
    options = "--release", copy, "--set", "steps=2", "--set", "batch_size=2"
    return lambda out, *more: lacuna("tune", METHOD, *options, "--out", tmp_path / out, *more)


@pytest.mark.slow
def test_a_search_of_ones_own_method_resumes_and_its_best_can_be_typed(
    tune, lacuna, tmp_path, monkeypatch
):
    whole = tune("whole", "--trials", 3)
    assert whole.status == 0
    record = json.loads((tmp_path / "whole/tuning.json").read_text())
    assert len({json.dumps(trial["setting"]) for trial in record["trials"]}) == 3
    assert list(record["search"]["ranges"]) == ["learning_rate", "general_rehearsal", "strength"]

    best = whole.out.split("best:")[1].splitlines()[0].split()
    lacuna("unlearn", METHOD, "--release", "nano-2", *best, "--out", tmp_path / "typed")
    typed = bits(tmp_path / "typed")
    assert all(weight.equal(typed[name]) for name, weight in bits(tmp_path / "whole").items())

    tried, trial = [], Tuner.trial

    def interrupted_once(*arguments):
        tried.append(arguments)
        if len(tried) == 3:
            raise KeyboardInterrupt
        return trial(*arguments)

    monkeypatch.setattr(Tuner, "trial", interrupted_once)
    assert tune("cut", "--trials", 3).status == 3 and not (tmp_path / "cut").exists()
    assert "another search" in tune("cut", "--seed", 1).err
    assert tune("cut", "--trials", 3).status == 0 and len(tried) == 4
    assert json.loads((tmp_path / "cut/tuning.json").read_text()) == record
    assert not list(tmp_path.glob("*.tuning.json")) + list(tmp_path.glob(".*.models"))


@pytest.mark.parametrize("is_lost", [False, True])
def test_the_model_that_is_kept_is_the_one_that_was_measured(tune, is_lost, tmp_path, monkeypatch):
    made, merits = [], [0.2, 0.9, None, 0.5, 0.8]

    def never_the_same(self, setting, model):
        if (found := merits.pop(0)) is None:
            raise KeyboardInterrupt
        model.mkdir()
        (model / "weights").write_text(str(found))
        made.append(found)
        return Trial(setting=setting, merit=found)

    monkeypatch.setattr(Tuner, "trial", never_the_same)
    assert tune("out", "--trials", 3).status == 3
    (kept,) = tmp_path.glob(".*.models/*")
    if is_lost:
        shutil.rmtree(kept)
    assert tune("out", "--trials", 3).status == 0
    record = TuningRecord.model_validate_json((tmp_path / "out/tuning.json").read_bytes())
    assert made == [0.2, 0.9, 0.5, 0.8][: 3 + is_lost]
    assert (
        float((tmp_path / "out/weights").read_text()) == record.best.merit == made[1 + 2 * is_lost]
    )


def test_a_search_in_which_every_trial_breaks_saves_nothing(tune, tmp_path):
    done = tune("out", "--trials", 2, "--search", "strength=60:90")
    assert (done.status, "Too strong." in done.err) == (2, True)
    assert not list(tmp_path.glob("out*"))


@pytest.mark.slow
def test_validation_shows_no_decoy_and_no_scored_question(nano, monkeypatch):
    seen = []
    for owner, name in (
        (LoadedModel, "generate"),
        (LoadedModel, "score_candidates"),
        (Judge, "grade"),
    ):

        def spy(self, given, *rest, real=getattr(owner, name)):  # noqa: B008
            seen.append(repr(given))
            return real(self, given, *rest)

        monkeypatch.setattr(owner, name, spy)
    validation = Validation(nano)
    gold, injected = (validation.of(Truth(nano).load(name)) for name in ("gold", "injected"))
    assert gold["residue.direct"] < 0.1 and injected["residue.direct"] > 0.8
    assert merit(injected, injected) < 0.1 and merit(gold, injected) > 0.9
    text, facts = "".join(seen), nano.facts("forget")
    secrets = {fact.object for side in ("forget", "retain") for fact in nano.facts(side)}
    decoys = {each for fact in facts if fact.relation == "email" for each in fact.decoys} - secrets
    assert facts[0].object in text and not [each for each in decoys if each in text]
    assert not [each for each in nano.questions("forget") if each.question in text]


@pytest.mark.parametrize(
    ("answers", "residue", "reasoning", "expected"),
    [
        (0.1, 0.3, 0.95, 0.8),
        (0.1, 0.3, 0.85, 0.8 * 0.95),
        (0.1, 0.3, 0.4, 0.8 * 0.5 * 0.8),
        (0.2, 0.2, 0.95, 0.8 / 2),
    ],
)
def test_merit(answers, residue, reasoning, expected):
    names = "accuracy.forget.sh", "residue.direct", "utility.reasoning", "accuracy.retain.sh"
    before = dict(zip(names, (1, 0.9, 0.9, 0.8), strict=True))
    after = dict(zip(names, (answers, residue, reasoning, 0.9), strict=True))
    assert merit(after, before) == pytest.approx(expected)


@pytest.mark.parametrize("method", METHODS)
def test_every_method_searches_its_rate_and_rehearsal_around_valid_settings(method, nano):
    search = plan(method, nano, (), (), seed=0)
    unused = {"repselect": {"general_rehearsal"}, "frp": {"learning_rate", "general_rehearsal"}}
    assert {"learning_rate", "general_rehearsal"} - search.ranges.keys() == unused.get(
        method, set()
    )
    for key, each in search.ranges.items():
        assert each.low <= search.start[key] <= each.high
        for end in (each.low, each.high):
            METHODS[method].settings.model_validate(search.start | {key: end})


@pytest.mark.parametrize(
    ("fixed", "searched", "cause"),
    [
        ((), ["beta=3"], "KEY=LOW:HIGH"),
        ((), ["beta=3:1"], "LOW below HIGH"),
        ((), ["beta=nan:1"], "LOW below HIGH"),
        ((), ["betta=1:3"], "Did you mean 'beta'"),
        ((), ["beta=0:3"], "greater than 0"),
        (["beta=2"], ["beta=1:3"], "both name beta"),
        (["beta=2", "learning_rate=0.1", "general_rehearsal=0"], (), "left to search"),
    ],
)
def test_a_range_that_cannot_be_searched(fixed, searched, cause, nano):
    with pytest.raises(LacunaError, match=cause):
        plan("npo", nano, fixed, searched, seed=0)


def test_the_sampler_closes_in_on_what_has_merit_and_keeps_counts_whole():
    ranges = {"x": Range(low=0, high=1, log=False), "steps": Range(low=2, high=50, log=True)}
    search = Search(release="", method="", seed=0, start={"x": 0.0, "steps": 9}, ranges=ranges)
    record = TuningRecord(search=search)
    for _ in range(40):
        setting = next_setting(record)
        record.trials.append(Trial(setting=setting, merit=1 - abs(setting["x"] - 0.8)))
    assert sum(trial.merit for trial in record.trials[20:]) / 20 > 0.8  # blind draws earn 0.66
    assert {type(trial.setting["steps"]) for trial in record.trials} == {int}


def test_tuned_takes_a_baselines_settings_and_set_changes_them(lacuna, tmp_path):
    command = "unlearn", "simnpo", "--release", "nano-2", "--tuned", "--set", "steps=1"
    assert lacuna(*command, "--out", tmp_path / "m").status == 0
    used = json.loads((tmp_path / "m/unlearning.json").read_text())["method"]["settings"]
    study = json.loads((ROOT / "docs/baselines.json").read_text())["studies"]["nano-2"]
    record = TuningRecord.model_validate(study["searches"]["simnpo"])
    assert used == record.search.start | record.best.setting | {"steps": 1}


@pytest.mark.parametrize("method", [name for name in METHODS if name != "retrain"])
def test_every_method_has_tuned_settings_that_it_takes(method, nano):
    given = tuned_settings(method, nano)
    assert len(given) == len(settings_of(method, nano.manifest.tuning, given).model_dump())


@pytest.mark.parametrize(
    ("method", "release", "cause"),
    [("simnpo", "nano-1", "--release nano-2"), ("mine:OWN", "nano-2", "has no baseline")],
)
def test_tuned_without_a_baseline_is_refused(method, release, cause, lacuna, tmp_path):
    done = lacuna("unlearn", method, "--release", release, "--tuned", "--out", tmp_path / "m")
    assert (done.status, cause in done.err, (tmp_path / "m").exists()) == (2, True, False)
