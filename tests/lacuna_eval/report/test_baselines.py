import base64
import csv
import re
from xml.etree import ElementTree

import pytest

from lacuna_eval import score
from lacuna_eval.release.named import NamedRelease

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def scores(nano, tmp_path_factory):
    """Of the injected model, which does not have to be run."""
    folder = tmp_path_factory.mktemp("scores")
    for only in ("quick", "full", "accuracy"):
        score(nano.folder / "model", only=[only], label="mine", out=folder / only)
    return folder


def texts(svg):
    return set(ElementTree.fromstring(svg).itertext())


def test_a_users_row_stands_among_them(scores, lacuna, tmp_path):
    done = lacuna("compare", scores / "quick", "--baselines", "--out", tmp_path / "out")
    assert done.status == 0 and "simnpo (baseline)" in done.out and "…" not in done.out
    rows = csv.DictReader((tmp_path / "out/comparison.csv").read_text().splitlines())
    rows = {row["label"]: row for row in rows}
    assert list(rows).index("undo (baseline)") < list(rows).index("mine")
    assert (rows["simnpo (baseline)"]["runs"], rows["mine"]["cost"]) == ("3", "")
    assert 0 < float(rows["simnpo (baseline)"]["cost"]) < float(rows["undo (baseline)"]["cost"])
    assert "simnpo (baseline)" in (tmp_path / "out/comparison.tex").read_text()
    assert {"mine", "simnpo"} <= texts((tmp_path / "out/utility.svg").read_text())
    assert {"mine", "simnpo (baseline)"} <= texts((tmp_path / "out/triangle.svg").read_text())
    assert "simnpo" in texts((tmp_path / "out/cost.svg").read_text())
    tests = csv.DictReader((tmp_path / "out/paired.csv").read_text().splitlines())
    outcomes = {(row["metric"], row["rival"]): row["outcome"] for row in tests}
    assert outcomes["residue.worst", "simnpo (baseline)"] == "is behind"
    assert outcomes["utility.bystanders", "simnpo (baseline)"] == "is ahead of"


def test_they_are_of_todays_protocol_under_full_too(scores, lacuna, tmp_path):
    assert lacuna("compare", scores / "full", "--baselines", "--out", tmp_path / "out").status == 0


@pytest.mark.parametrize("only", ["quick", "full", "accuracy"])
def test_every_report_shows_the_model_among_them(only, scores):
    page = (scores / only / "report.html").read_text().split("Among the baselines")[1]
    plot = base64.b64decode(re.search(r"base64,([^\"]+)", page)[1])
    assert {"mine", "simnpo", "undo"} <= texts(plot)


def test_results_of_another_protocol_are_refused(scores, lacuna, tmp_path):
    done = lacuna("compare", scores / "accuracy", "--baselines", "--out", tmp_path / "out")
    assert (done.status, "--only" in done.err, (tmp_path / "out").exists()) == (2, True, False)


def test_a_release_without_any_says_so_and_compares(scores, lacuna, monkeypatch, tmp_path):
    monkeypatch.setattr(NamedRelease, "baselines", tmp_path / "none.json")
    done = lacuna("compare", scores / "quick", "--baselines", "--out", tmp_path / "out")
    assert (done.status, "comes with no baselines" in done.err) == (0, True)
    assert "mine" in done.out and "(baseline)" not in done.out
