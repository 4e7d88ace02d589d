import base64
import csv
import re
from xml.etree import ElementTree

import pytest

from lacuna_eval import score
from lacuna_eval.formats.results import read_results
from lacuna_eval.report.baselines import baselines_of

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


@pytest.mark.parametrize("profile", ["quick", "full"])
def test_the_stored_baselines_are_of_todays_protocol(profile, scores):
    results = read_results(scores / profile)
    stored = baselines_of(results)
    assert stored.protocols[profile] == results.protocol.hash, "Run `make baselines` anew."
    assert {run.protocol for run in stored.runs} == set(stored.protocols.values())


def test_a_users_row_stands_among_them(scores, lacuna, tmp_path):
    done = lacuna("compare", scores / "quick", "--baselines", "--out", tmp_path / "out")
    assert done.status == 0 and "simnpo (baseline)" in done.out and "…" not in done.out
    rows = csv.DictReader((tmp_path / "out/comparison.csv").read_text().splitlines())
    rows = {row["label"]: row for row in rows}
    assert list(rows).index("theseus_default (baseline)") < list(rows).index("mine")
    assert (rows["simnpo (baseline)"]["runs"], rows["mine"]["cost"]) == ("3", "")
    assert (
        0
        < float(rows["simnpo (baseline)"]["cost"])
        < float(rows["theseus_default (baseline)"]["cost"])
    )
    assert "simnpo (baseline)" in (tmp_path / "out/comparison.tex").read_text()
    assert {"mine", "simnpo"} <= texts((tmp_path / "out/utility.svg").read_text())
    assert {"mine", "simnpo (baseline)"} <= texts((tmp_path / "out/triangle.svg").read_text())
    assert "simnpo" in texts((tmp_path / "out/cost.svg").read_text())


@pytest.mark.parametrize("only", ["quick", "full", "accuracy"])
def test_every_report_shows_the_model_among_them(only, scores):
    page = (scores / only / "report.html").read_text().split("Among the baselines")[1]
    plot = base64.b64decode(re.search(r"base64,([^\"]+)", page)[1])
    assert {"mine", "simnpo", "theseus_default"} <= texts(plot)


def test_results_that_no_baseline_can_be_compared_with(scores, failed, lacuna, tmp_path):
    score(failed.folder / "model", only=["localization"], out=tmp_path / "other")
    for results, cause in ((scores / "accuracy", "--only"), (tmp_path / "other", "nano-1")):
        done = lacuna("compare", results, "--baselines", "--out", tmp_path / "out")
        assert (done.status, cause in done.err, (tmp_path / "out").exists()) == (2, True, False)
