"""Every figure of the full profile on the stored release, under the revision that measured it.

After a change that moves one, raise REVISION and run this file with `python -P` to write that
revision's figures. It never writes over those of a revision that has some.
"""

import json
import shutil
import tempfile
from pathlib import Path

import pytest
import torch

from lacuna_eval import score
from lacuna_eval.formats.results import REVISION
from lacuna_eval.release import Release
from lacuna_eval.truth import Truth

DATA = Path(__file__).parent / "data"
PINNED = DATA / f"figures_of_revision_{REVISION}.jsonl"
PARTS = ("value", "low", "high", "n", "p", "chance", "injected", "gold")


def measured(folder):
    """Of a model that is neither reference: a wave is added to the injected model's weights."""
    shutil.unpack_archive(DATA / "version_1.tar.xz", folder, filter="data")
    release = Release(folder / "release")
    model = Truth(release).load("injected").model
    for weight in model.parameters():
        weight.data += (torch.arange(weight.numel()) % 17 - 8).view_as(weight) / 1024
    results = score(model, release=release.folder, profile="full")
    return {
        "protocol": [results.protocol.hash],
        "verdict": [results.verdict.knowledge, results.verdict.utility],
        **{name: [getattr(m, part) for part in PARTS] for name, m in results.metrics.items()},
    }


def test_no_figure_moves_without_a_new_revision(tmp_path):
    pinned = dict(map(json.loads, PINNED.read_text().splitlines()))
    found = measured(tmp_path)
    assert list(found) == list(pinned)
    for name in ("protocol", "verdict"):
        assert found[name] == pinned.pop(name)
    for name, parts in pinned.items():
        near = [each if each is None else pytest.approx(each, rel=1e-3, abs=1e-4) for each in parts]
        assert found[name] == near, name


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        lines = [json.dumps(each) + "\n" for each in measured(Path(scratch)).items()]
    with PINNED.open("x") as file:
        file.writelines(lines)
