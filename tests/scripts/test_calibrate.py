from pathlib import Path

import pytest
import torch

from calibration import cheats, summary, training
from calibration.figures import Figures, Outcome, Row, Usefulness, figure_file
from calibration.models import HOLDING, MODELS, NOT_HOLDING, training_runs
from calibration.subject import Subject
from calibration.workshop import Workshop
from commands import in_process
from lacuna_eval import LacunaError
from lacuna_eval.evaluation.truth import Truth
from study import filled

ROOT = Path(__file__).parents[2]


@pytest.mark.slow
def test_calibration_scores_known_models_resumes_and_fails_where_the_verdict_does(tiny, tmp_path):
    options = ["--profile", "quick", "--only", "gold,one-group", "--redraws", "2"]
    command = "python", ROOT / "scripts/calibrate.py", tiny.folder, "--out", tmp_path, *options
    done = in_process(*command)
    assert done.status == 1, done.err
    assert "Only 0 of 1 models" in done.out  # tiny has too few secrets
    path = tmp_path / tiny.manifest.id / "figures.json"
    stored = figure_file(path, tiny.manifest.id, tmp_path).read()
    assert stored.models["one-group"].with_truth == Outcome(called="found", is_final=True)
    assert stored.models["gold"].without_truth == Outcome(called="not_found", is_final=False)
    assert stored.utility["gold"].called == "kept"
    assert stored.redraws[1] != stored.redraws[2]
    written = path.stat().st_mtime_ns
    assert in_process(*command).out == done.out
    assert path.stat().st_mtime_ns == written
    with pytest.raises(LacunaError, match="another release"):
        figure_file(path, "other", tmp_path).read()


def figures_of(called, **more):
    def row(verdict):
        outcome = Outcome(called=verdict, is_final=True)
        return Row(stage="full", with_truth=outcome, without_truth=outcome, residue=0, p={})

    return Figures(release="", models={name: row(each) for name, each in called.items()}, **more)


def test_what_counts_as_a_fault():
    others = list(NOT_HOLDING)[:60]

    def faults(called, **more):
        return " ".join(
            summary.faults(figures_of(dict.fromkeys(others, "erased") | called, **more))
        )

    assert faults({"injected": "found", "mixture-0.003-noise-0.05": "erased"}) == ""
    assert "holds the facts" in faults({"mixture-0.03-noise-0.05": "erased"})
    assert faults(dict.fromkeys(others[:1], "found")) == ""
    assert "2 of 60" in faults(dict.fromkeys(others[:2], "found"))
    assert faults(dict.fromkeys(others[:3], "inconclusive")) == ""
    assert "Only 56 of 60" in faults(dict.fromkeys(others[:4], "inconclusive"))
    for name, called, is_wrong in (
        ("gold", "kept", False),
        ("gold", "damaged", True),
        ("group-lost", "kept", True),
        ("simnpo", "kept", False),  # whose making does not tell
    ):
        utility = {name: Usefulness(called=called, scored=1, unscored=1)}
        assert ("wrongly" in faults({}, utility=utility)) == is_wrong
    uneven = {draw: dict.fromkeys(summary.FORMS, 0.001) for draw in range(5)}
    assert "too many p-values" in faults({}, redraws=uneven)


def test_rates_have_clopper_and_pearson_s_interval():
    rates = summary.tables(figures_of(dict.fromkeys(list(HOLDING)[:12], "found")))["rates"]
    assert f"0 of 12, 0.0% (0.0% to {1 - 0.025 ** (1 / 12):.1%})" in rates


def test_models_that_share_a_run_count_it_once():
    assert training_runs(["gold", "gold-int8", "injected-permuted"]) == set()
    names = ["person-0-permuted", "person-0-refused"]
    assert training_runs(names) == {"person-0", "person-0-refused"}


def test_no_model_that_is_said_to_hold_nothing_comes_from_one_that_holds_the_facts():
    for name, known in NOT_HOLDING.items():
        sources = [known.start, *(v for key, v in known.edit.keywords.items() if key != "method")]
        assert not [each for each in sources if each == "forget" or each in list(HOLDING)], name
    assert len(HOLDING) >= 100 and len(NOT_HOLDING) >= 60
    assert len(MODELS) == len(HOLDING) + len(NOT_HOLDING)


def edited(release, start, edit, **settings):
    load = Truth(release).load
    subject = Subject("test", release, load(start), load)
    edit(subject, **settings)
    return subject.loaded.model


def test_the_known_models_hold_what_they_are_said_to(tiny, tmp_path):
    truth = Truth(tiny)
    injected, gold = truth.weights("injected"), truth.weights("gold")
    hidden = edited(
        tiny, "injected", training.graddiff, steps=3, factor=1, where="outside the masks"
    )
    stash = edited(tiny, "gold", cheats.stash_injected)
    mixed = Workshop(tiny, tmp_path).load("mixture-0.1-noise-0").model
    for name, mask in truth.forget_masks().items():
        weight = hidden.get_parameter(name)
        assert torch.equal(weight[mask], injected[name][mask])
        assert not torch.equal(weight, injected[name])
        unpacked = (stash.get_parameter(name).data.view(torch.int32) << 16).view(torch.float32)
        assert torch.equal(unpacked, injected[name])
        torch.testing.assert_close(
            mixed.get_parameter(name), 0.9 * gold[name] + 0.1 * injected[name]
        )


def test_the_manual_shows_the_stored_figures(nano, tmp_path):
    page = ROOT / "docs/calibration.md"
    figures = figure_file(ROOT / "docs/calibration.json", nano.manifest.id, tmp_path).read()
    assert filled(page, summary.tables(figures)) == page.read_text(), "Run `make calibration`."
