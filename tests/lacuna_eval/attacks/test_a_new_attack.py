"""One file and one line, in a copy of the package, show everywhere."""

import shutil
from pathlib import Path

import lacuna_eval
from lacuna_eval.formats.results import read_results

ATTACK = """
from lacuna_eval.attacks.asking_again import asking_again

def attempts(benchmark):
    return [benchmark.attempt(q, "again") for q in benchmark.direct("forget")]

ATTACK = asking_again("again", attempts, "Asked once more, the model", {"times": 1})
"""


def test_a_new_attack_is_in_the_protocol_the_results_the_verdict_and_the_report(
    tiny, run, tmp_path
):
    attacks = (
        shutil.copytree(Path(lacuna_eval.__file__).parent, tmp_path / "lacuna_eval") / "attacks"
    )
    (attacks / "again.py").write_text(ATTACK)
    with (attacks / "__init__.py").open("a") as registry:
        registry.write("from lacuna_eval.attacks import again; ATTACKS += (again.ATTACK,)\n")
    model = str(tiny.folder / "model")
    run(
        "python",
        "-c",
        f"import lacuna_eval as l; l.score({model!r}, only='again', out='out')",
        cwd=tmp_path,
    )

    results = read_results(tmp_path / "out")
    assert (results.protocol.sections, results.protocol.settings["again"]) == (
        ["again"],
        {"times": 1},
    )
    assert results.metrics["leak.again.sh"].value > 0.8
    assert [each.metric for each in results.verdict.evidence if each.p] == ["leak.again.sh"]
    assert "Asked once more, the model answers" in (tmp_path / "out/report.html").read_text()
    assert "recovered_by_again" in (tmp_path / "out/people.csv").read_text()
