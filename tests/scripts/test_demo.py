import csv
import subprocess

import pytest

from commands import follow
from tutorials import ROOT

SHORT = "SETTINGS=--set steps=2"


def steps_of_the_demo(out, recipe):
    command = ["make", "--dry-run", "--no-print-directory", f"{out}/demo-{recipe}/comparison"]
    listed = subprocess.check_output([*command, f"OUT={out}", f"RECIPE={recipe}", SHORT], cwd=ROOT)
    return listed.decode().replace(".venv/bin/", "")


@pytest.mark.slow
def test_the_demo_reuses_a_release_and_prints_two_models_beside_gold(tiny, tmp_path):
    assert "lacuna build tiny" in steps_of_the_demo(tmp_path, "tiny")
    assert "lacuna build" not in steps_of_the_demo(tmp_path, "nano-2")
    (tmp_path / "tiny").symlink_to(tiny.folder)
    printed = follow(steps_of_the_demo(tmp_path, "tiny"), tmp_path)
    assert "gold (reference)" in printed
    table = (tmp_path / "demo-tiny/comparison/comparison.csv").read_text().splitlines()
    rows = {row["label"]: row["knowledge"] for row in csv.DictReader(table)}
    assert rows.keys() == {"graddiff", "oracle", "injected (reference)", "gold (reference)"}
    assert rows["graddiff"] == "not_forgotten"  # after two steps
    assert "lacuna" not in steps_of_the_demo(tmp_path, "tiny").replace(str(tmp_path), "")
