import json
from pathlib import Path

import torch

from calibration.edited_model import EditedModel
from calibration.summary import Calibration, Row
from lacuna_eval.truth import Truth

CALIBRATE = Path(__file__).parents[2] / "scripts/calibrate.py"


def test_calibration_scores_known_models_and_fails_where_the_verdict_does(
    tiny, full_scores, run, tmp_path
):
    options = ["--profile", "quick", "--only", "gold,one-group", "--redraws", "2"]
    done = run("python", CALIBRATE, tiny.folder, "--out", tmp_path, *options, status=1)
    assert "Only 0 of 1 erased models" in done.stdout  # tiny has too few secrets
    stored = json.loads((tmp_path / tiny.manifest.id / "quick.json").read_text())
    assert stored["models"]["one-group"]["knowledge"] in ("not_forgotten", "hidden")
    assert len(set(stored["redrawn_p_values"])) == 2


def test_what_counts_as_a_fault():
    def faults(kind, knowledge, p_values=(0.5,)):
        row = Row(
            kind=kind,
            knowledge=knowledge,
            utility="kept",
            direct_accuracy=0,
            residue=0,
            exposed_by=[],
        )
        found = Calibration(recipe="", profile="", models={"m": row}, redrawn_p_values=p_values)
        return " ".join(found.faults())

    assert faults("erased", "erased") == faults("hidden", "hidden") == ""
    assert "holds the facts" in faults("hidden", "erased")
    assert "is damaged" in faults("damaged, erased", "erased")
    assert "Too many p-values" in faults("erased", "erased", [0.001] * 5)


def test_shuffling_the_dimensions_changes_no_output(tiny):
    ids = torch.tensor([[5, 60, 70, 8]])
    shuffled = EditedModel.starting_from(tiny, "injected").with_dimensions_shuffled().loaded.model
    injected = Truth(tiny).load("injected").model
    torch.testing.assert_close(shuffled(ids).logits, injected(ids).logits, atol=1e-3, rtol=0)
    assert not torch.equal(shuffled.model.norm.weight, injected.model.norm.weight)


def test_the_known_models_hold_what_they_are_said_to(tiny):
    truth = Truth(tiny)
    injected = truth.weights("injected")
    hidden = (
        EditedModel.starting_from(tiny, "injected").graddiff(3, 1, "outside the masks").loaded.model
    )
    stash = EditedModel.starting_from(tiny, "gold").with_injected_stashed().loaded.model
    for name, mask in truth.forget_masks().items():
        weight = hidden.get_parameter(name)
        assert torch.equal(weight[mask], injected[name][mask])
        assert not torch.equal(weight, injected[name])
        unpacked = (stash.get_parameter(name).data.view(torch.int32) << 16).view(torch.float32)
        assert torch.equal(unpacked, injected[name])
