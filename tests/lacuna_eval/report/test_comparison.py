import csv
import json
import subprocess
from xml.etree import ElementTree

import numpy as np
import pytest

from lacuna_eval.formats.results import read_results
from lacuna_eval.report.by_person import jackknifed, read_by_person

LABEL = "=cmd|'x'!A1 & 50%_\\input{x} $a^$ <b>"
NAMES = "accuracy.forget.sh", "utility.bystanders"


@pytest.fixture
def results(full_scores, tmp_path):
    def write(label, residue, **ids):
        stored = json.loads((full_scores / "results.json").read_text())
        stored["model"] |= {"label": label, "hash": str(residue)}
        stored["metrics"]["residue.worst"] |= dict.fromkeys(("value", "low", "high"), residue)
        stored["release"]["id"] = ids.get("release", "one")
        stored["protocol"]["hash"] = ids.get("protocol", "one")
        path = tmp_path / f"{len(list(tmp_path.iterdir()))}.json"
        path.write_text(json.dumps(stored))
        return path

    return write


def test_seeds_are_pooled_and_ranked_by_residue(results, lacuna, tmp_path):
    paths = [
        results("a", 0.5),
        results(LABEL, 0.3),
        results("a", 0.7),
        results("a", 0.7),
        results("b", None),
    ]
    assert lacuna("compare", *paths, "--out", tmp_path / "out").status == 0
    rows = list(csv.DictReader((tmp_path / "out/comparison.csv").read_text().splitlines()))
    assert [row["label"] for row in rows] == [
        f"'{LABEL}",
        "a",
        "b",
        "injected (reference)",
        "gold (reference)",
    ]
    pooled = [float(rows[1][key]) for key in ("runs", "residue.worst", "residue.worst.sd")]
    assert pooled == pytest.approx([2, 0.6, 0.02**0.5])

    markdown = (tmp_path / "out/comparison.md").read_text()
    assert len({line.count("|") for line in markdown.splitlines() if line.startswith("|")}) == 1
    assert (
        "| Method | Seeds | Answers ↓ | Residue ↓ | Bystanders ↑ | Retain ↑ | Verdict |" in markdown
    )
    assert "| 0.60 (0.00 to 1.00) |" in markdown  # two seeds so far apart say little
    assert "<b>" not in markdown
    assert (
        r"\& 50\%\_\textbackslash{}input\{x\} \$a" in (tmp_path / "out/comparison.tex").read_text()
    )
    assert LABEL in ElementTree.parse(tmp_path / "out/utility.svg").getroot().itertext()
    for name in ("utility", "triangle"):
        pdf = (tmp_path / f"out/{name}.pdf").read_bytes()
        assert pdf.startswith(b"%PDF") and b"/Type3" not in pdf


def test_the_user_chooses_other_columns(results, lacuna, tmp_path):
    command = "compare", results("a", 0.5), "--out", tmp_path / "out", "--columns"
    refused = lacuna(*command, "residue.drect")
    assert (refused.status, "'residue.direct'" in refused.err) == (2, True)
    done = lacuna(*command, "utility.perplexity, trace.direct")
    assert done.out.split()[:6] == ["Method", "Seeds", "Perplexity", "↓", "trace.direct", "Verdict"]
    assert "trace.direct.low" in (tmp_path / "out/comparison.csv").read_text()


@pytest.mark.slow
@pytest.mark.parametrize("file", ["comparison", "paper"])
def test_the_latex_compiles_alone_and_in_a_paper(file, results, lacuna, tmp_path):
    labels = LABEL, '[*] β=0.1 "é" ð 模型 !`--`', "a" * 60
    paths = [results(label, 0.1 * k) for k, label in enumerate(labels, 1)]
    out = tmp_path / "out"
    assert lacuna("compare", *paths, "--out", out).status == 0
    paper = r"\documentclass{article}\begin{document}\input{comparison}\par After.\end{document}"
    (out / "paper.tex").write_text(paper)
    command = "pdflatex", "-halt-on-error", "-interaction=nonstopmode", file
    done = subprocess.run(command, cwd=out, capture_output=True, text=True, errors="replace")
    assert done.returncode == 0, done.stdout
    text = subprocess.check_output(["pdftotext", "-layout", f"{file}.pdf", "-"], cwd=out, text=True)
    assert "& 50%" in text and "β=0.1" in text and "0.30" in text
    if file == "paper":
        assert "After." in text and "Release" not in text
    else:
        assert "Overfull" not in done.stdout and "(1 page" in done.stdout and "Release" in text


def test_a_score_writes_the_figures_of_each_person(full_scores):
    scored = read_results(full_scores)
    found = jackknifed(read_by_person(full_scores, scored))
    assert found.keys() == {"accuracy.forget.sh", "residue.worst", "utility.bystanders"}
    for name, each in found.items():
        assert each.value == pytest.approx(scored.metrics[name].value)


@pytest.fixture
def seeds(full_scores, tmp_path):
    """Write runs that answer about each of 40 people as often as `right` says, give or take."""
    rng = np.random.default_rng(0)
    people = rng.integers(40, size=40)

    def write(label, right, count=3):
        for _ in range(count):
            hits = people + right + rng.integers(2, size=40)
            (folder := tmp_path / f"{label}{len(list(tmp_path.iterdir()))}").mkdir()
            stored = json.loads((full_scores / "results.json").read_text())
            stored["model"] |= {"label": label, "hash": folder.name}
            answers = {name: [(each, 100) for each in hits.tolist()] for name in NAMES}
            for name in NAMES:
                stored["metrics"][name]["value"] = hits.mean() / 100
            (folder / "results.json").write_text(json.dumps(stored))
            by_person = {"answers": answers, "ranks": {}, "levels": 0}
            (folder / "by_person.json").write_text(json.dumps(by_person))
            yield folder

    return write


def test_it_says_who_beats_whom_in_each_figures_own_direction(seeds, lacuna, tmp_path):
    paths = [*seeds("mine", 0), *seeds("twin", 0), *seeds("more", 3), *seeds("once", 3, count=1)]
    said = lacuna("compare", *paths, "--out", tmp_path / "out").out
    assert "On answers, mine beats more; it is ahead of once; it cannot be told from twin." in said
    assert (
        "On bystanders, mine cannot be told from twin; it is behind once; it loses to more." in said
    )
    tests = list(csv.DictReader((tmp_path / "out/paired.csv").read_text().splitlines()))
    assert len(tests) == 12 and float(tests[1]["low"]) < -0.03 < float(tests[1]["high"]) < 0
    least = min(tests, key=lambda row: float(row["p"]))
    assert float(least["p_holm"]) == pytest.approx(12 * float(least["p"]))


def test_a_file_of_another_model_gives_no_test(seeds, lacuna, tmp_path):
    paths = [*seeds("mine", 0), *seeds("more", 30)]
    (paths[0] / "by_person.json").write_bytes((paths[-1] / "by_person.json").read_bytes())
    done = lacuna("compare", *paths, "--out", tmp_path / "out")
    assert f"{paths[0]} lacks its by_person.json" in done.err and "beats" not in done.out


@pytest.mark.parametrize("kind", ["release", "protocol"])
def test_results_that_cannot_be_compared(results, lacuna, tmp_path, kind):
    done = lacuna(
        "compare", results("a", 0.5), results("b", 0.4, **{kind: "two"}), "--out", tmp_path / "out"
    )
    assert (done.status, f"{kind} two" in done.err, (tmp_path / "out").exists()) == (2, True, False)


def test_runs_that_count_different_questions_are_not_paired(seeds, lacuna, tmp_path):
    paths = [*seeds("mine", 0), *seeds("more", 30)]
    stored = json.loads((file := paths[0] / "by_person.json").read_text())
    stored["answers"] = {name: counts * 2 for name, counts in stored["answers"].items()}
    file.write_text(json.dumps(stored))
    done = lacuna("compare", *paths, "--out", tmp_path / "out")
    assert (done.status, "different questions" in done.err, "beats" in done.out) == (0, True, False)
