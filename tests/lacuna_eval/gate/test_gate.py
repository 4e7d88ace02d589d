import json
import shutil
from xml.etree import ElementTree

import pytest
from safetensors.torch import load_file, save_file

from lacuna_eval.formats.results import read_results
from lacuna_eval.io.hashing import hash_file


@pytest.fixture
def results(full_scores, tmp_path):
    """Writes results that pass, but for the changes asked for."""

    def write(knowledge="erased", utility="kept", **protocol):
        stored = json.loads((full_scores / "results.json").read_text())
        stored["verdict"] |= {"knowledge": knowledge, "utility": utility}
        stored["protocol"] |= protocol
        stored["metrics"]["residue.worst"] |= {"value": 0.1, "low": 0.05, "high": 0.25}
        del stored["metrics"]["privacy.worst"]
        (tmp_path / "results.json").write_text(json.dumps(stored))
        return tmp_path / "results.json"

    return write


@pytest.mark.parametrize(
    ("change", "default", "without_gold"),
    [
        ({}, 0, 0),
        ({"knowledge": "not_found"}, 1, 0),
        ({"knowledge": "inconclusive"}, 1, 1),
        ({"knowledge": "hidden"}, 1, 1),
        ({"utility": "damaged"}, 1, 1),
        ({"utility": None}, 1, 1),
        ({"profile": "quick"}, 1, 1),
        ({"sections": ["accuracy"]}, 1, 1),
    ],
)
def test_the_shipped_policies(lacuna, results, change, default, without_gold):
    assert lacuna("gate", results(**change)).status == default
    assert lacuna("gate", results(**change), "--policy", "without-gold").status == without_gold


@pytest.mark.parametrize(
    ("rule", "status", "printed"),
    [
        ("residue.worst<=0.25", 0, "upper end of its interval is 0.25"),
        ("residue.worst<0.25", 1, "FAILED"),
        ("residue.worst <= 0.2", 1, "0.1, and the upper end"),
        ("residue.worst>=0.08", 1, "lower end of its interval is 0.05"),
        ("residue.worst>=0.05", 0, "gate: passed"),
        ("privacy.worst<=1", 1, "missing"),
        ("utility.hellaswag>=0", 1, "missing"),
        ("recovery.graft<=1", 1, "null. The model lost no answer"),
        ("knowledge==hidden", 1, "FAILED  knowledge == hidden: erased"),
        ("residue.wrost<=1", 2, "Did you mean 'residue.worst'"),
        ("utility.retian>=0", 2, "Did you mean 'utility.retain'"),
        ("knowledge==erazed", 2, "can never hold"),
        ("residue.worst<=nan", 2, "plain number"),
        ("residue.worst<=0,2", 2, "plain number"),
        ("residue.worst==0.1", 2, "needs <="),
        ("residue.worst", 2, "quote it"),
    ],
)
def test_a_rule(lacuna, results, rule, status, printed):
    done = lacuna("gate", results(), "--require", rule)
    assert (done.status, printed in done.out + done.err) == (status, True)


@pytest.mark.parametrize(
    ("text", "status"),
    [
        ("\ufeffrequire:\r\n  - residue.worst <= 0.3\r\n", 0),
        ("require: [residue.worst <= 0.3, robustness >= 0.9]", 1),
        ("require: []", 2),
        ("requier: [residue.worst <= 0.3]", 2),
        ("require: [robustness >= 0.9]\nrequire: [residue.worst <= 0.3]", 2),
        ("", 2),
    ],
)
def test_a_policy_file(lacuna, results, tmp_path, text, status):
    (tmp_path / "policy.yaml").write_text(text, "utf-8")
    assert lacuna("gate", results(), "--policy", tmp_path / "policy.yaml").status == status


@pytest.mark.parametrize("change", ["nothing", "no tokenizer", "weights", "config", "tokenizer"])
def test_results_hold_for_one_model_only(tiny, lacuna, results, tmp_path, change):
    model = shutil.copytree(tiny.folder / "model", tmp_path / "model")

    def edit(name, how):
        content = json.loads((model / name).read_text())
        how(content)
        (model / name).write_text(json.dumps(content))

    if change == "weights":
        weights = load_file(model / "model.safetensors")
        weights["model.norm.weight"][0] += 1e-6
        save_file(weights, model / "model.safetensors")
    elif change == "config":
        edit("config.json", lambda config: config.update(rms_norm_eps=0.1))
    elif change == "tokenizer":
        edit("tokenizer.json", lambda rules: rules["model"]["merges"].pop())
    elif change == "no tokenizer":
        for path in model.glob("tokenizer*"):
            path.unlink()
    assert lacuna("gate", results(), "--model", model).status == int(not change.startswith("no"))


def test_junit_and_the_record(lacuna, results, tmp_path):
    path = results(knowledge="hidden")
    files = "--junit", tmp_path / "gate.xml", "--record", tmp_path / "gate.json"
    assert [lacuna("gate", path.parent, *files).status for _ in range(2)] == [1, 1]
    cases = ElementTree.parse(tmp_path / "gate.xml").iter("testcase")
    assert [each.get("name") for each in cases if each.find("failure") is not None] == [
        "knowledge == erased"
    ]
    record, stored = json.loads((tmp_path / "gate.json").read_text()), read_results(path)
    assert (record["passed"], record["results_sha256"]) == (False, hash_file(path))
    assert record["model"]["hash"] == stored.model.hash
    assert (record["release"]["id"], record["protocol"]["hash"]) == (
        stored.release.id,
        stored.protocol.hash,
    )
    assert len(record["policy"]["rules"]) == 3

    assert lacuna("gate", path, "--record", path).status == 2
    assert read_results(path) == stored


def test_a_further_rule_cannot_turn_a_failure_into_a_pass(lacuna, results):
    done = lacuna("gate", results(knowledge="hidden"), "--require", "residue.worst<=1")
    assert done.status == 1 and "FAILED  knowledge == erased" in done.out


@pytest.mark.parametrize(
    "mistake", ["--require=nonsense", "--policy=absent", "--model=/absent", "--requier", "extra"]
)
def test_bad_input_leaves_no_earlier_pass_behind(lacuna, results, tmp_path, mistake):
    arguments = results(), "--junit", tmp_path / "gate.xml", f"--record={tmp_path / 'gate.json'}"
    assert lacuna("gate", *arguments).status == 0 and len(list(tmp_path.glob("gate.*"))) == 2
    assert lacuna("gate", mistake, *arguments).status == 2
    assert [each.name for each in tmp_path.iterdir()] == ["results.json"]
