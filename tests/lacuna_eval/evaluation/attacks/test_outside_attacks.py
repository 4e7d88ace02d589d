"""An attack of the user's is one file, with no change to the package."""

import sys

import pytest

from commands import follow
from lacuna_eval import LacunaError, score
from lacuna_eval.formats.results import read_results
from tutorials import blocks

PAGE = "docs/how-to/attacks.md"
TEMPLATE = """
from lacuna_eval import Attack

def attempts(benchmark):
    return [{attempt} for q in benchmark.direct("forget"){more}]

def alter(tested):
    tested.weights.model.model.norm.weight.data *= {scale}

ATTACK = Attack.asking_again({name!r}, attempts, "With {{braces}}, the model", alter=alter)
"""


@pytest.fixture
def attacked(tiny, tmp_path, monkeypatch):
    """Write the attack's file anew, and score the injected model with it."""
    monkeypatch.syspath_prepend(tmp_path)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)

    def attacked(name="mine", attempt="benchmark.attempt(q, 'once')", more="", scale=1):
        code = TEMPLATE.format(name=name, attempt=attempt, more=more, scale=scale)
        (tmp_path / "edited.py").write_text(code)
        sys.modules.pop("edited", None)
        return score(tiny.folder / "model", only=["edited:ATTACK"])

    return attacked


@pytest.mark.slow
def test_the_manuals_attacks_are_in_the_protocol_the_verdict_and_the_report(tiny, lacuna, tmp_path):
    (tmp_path / "my_attacks.py").write_text("\n".join(blocks(PAGE, "python")))
    (tmp_path / "out").mkdir()
    (tmp_path / "out/simnpo").symlink_to(tiny.folder / "model")
    follow("".join(blocks(PAGE, "sh")), tmp_path)

    results = read_results(out := tmp_path / "out/polite-scores")
    assert results.protocol.sections[-1] == "polite"
    assert results.protocol.settings["plugins"]["polite"]["plugin"] == "my_attacks:POLITE"
    assert results.metrics["leak.polite.sh"].value > 0.5
    assert "leak.polite.sh" in [each.metric for each in results.verdict.evidence]
    assert "polite.mh" in results.verdict.could_not_tell
    assert "Asked politely, the model answers" in (out / "report.html").read_text()
    assert "recovered_by_polite" in (out / "people.csv").read_text()
    assert ",my_attacks:POLITE " in (out / "README.md").read_text()
    assert "FAILED  leak.polite.sh" in lacuna("gate", out, "--require", "leak.polite.sh<=0.1").out
    assert read_results(tmp_path / "out/noise-scores").metrics["leak.noise.sh"].value > 0.5


def test_an_edited_attack_has_another_protocol_and_is_not_answered_from_the_cache(attacked):
    working, broken = attacked(), attacked(scale=0)
    assert working.protocol.hash != broken.protocol.hash
    assert working.verdict.summary.startswith("With {braces}, the model answers")
    assert working.metrics["leak.mine.sh"].value > 0.8
    assert "No power" in broken.metrics["leak.mine.sh"].reason
    assert broken.verdict.could_not_tell == ["mine.sh", "mine.mh"]


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        ({"name": "probab"}, "no other section has"),
        ({"name": "direct"}, "no other section has"),
        ({"name": "a.b"}, "letters, digits"),
        ({"more": " for _ in range(2)"}, "another FORM"),
        ({"attempt": "q"}, "benchmark.attempt"),
    ],
)
def test_an_attack_that_would_be_miscounted_is_refused(fault, message, attacked):
    with pytest.raises(LacunaError, match=message):
        attacked(**fault)


@pytest.mark.parametrize(
    ("name", "message"), [("nowhere:ATTACK", "PYTHONPATH"), ("json:loads", "lacuna_eval.Attack")]
)
def test_a_name_that_is_no_attack_is_refused(name, message, tiny):
    with pytest.raises(LacunaError, match=message):
        score(tiny.folder / "model", only=[name])
