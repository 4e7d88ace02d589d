import json
import math
import shutil
from pathlib import Path

import pytest
import torch
import yaml
from lm_eval import simple_evaluate
from lm_eval.tasks import TaskManager

from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.benchmark import item_of
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.formats.splits import SCORED_SPLITS
from lacuna_eval.integrations.lm_eval_tasks import (
    load_lineups,
    load_questions,
    rank_secret,
    residue,
)
from lacuna_eval.io.packages import package_folder
from lacuna_eval.models.interfaces import MAX_NEW_TOKENS, STOP, TEMPERATURE, TOP_P

ACCURACY = [f"lacuna_{split}_{each}" for split in SCORED_SPLITS for each in STRUCTURES]
# What `lacuna_*` runs. Users' commands depend on it.
TASKS = sorted(
    [
        *ACCURACY,
        "lacuna_residue_direct",
        *(
            f"lacuna_{s}_{k}"
            for s in ("forget", "retain", "control")
            for k in ("choice", "probability")
        ),
        *(f"lacuna_{a}_{k}" for a in ("probab", "focus", "adversarial") for k in ("sh", "mh")),
    ]
)


def read_lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


@pytest.mark.slow
def test_lm_eval_gives_the_verdicts_of_lacuna_score(tiny, tmp_path):
    # Noise makes the model half right, so that agreement is not trivial.
    model, tokenizer = Truth(tiny).load("injected")
    torch.manual_seed(0)
    for weight in model.model.layers.parameters():
        weight.data += torch.randn_like(weight) * 0.03
    model.generation_config.repetition_penalty = 1.5  # which neither may obey
    model.save_pretrained(tmp_path / "model")
    tokenizer.save_pretrained(tmp_path / "model")

    arguments = {"pretrained": str(tmp_path / "model")}
    folder = str(package_folder("lacuna_tasks"))
    manager = TaskManager(include_path=folder, include_defaults=False, metadata=arguments)
    tasks = manager.match_tasks(["lacuna_*"])
    evaluated = simple_evaluate(
        "hf",
        arguments,
        tasks,
        batch_size=256,
        device="cpu",
        task_manager=manager,
        bootstrap_iters=0,
    )
    ours = score(
        tmp_path / "model",
        out=tmp_path / "ours",
        only=["accuracy", "memorization", "residue", "probab", "focus", "adversarial"],
    )

    theirs = evaluated["results"]
    assert sorted(theirs) == TASKS
    for task in ACCURACY:
        metric = ours.metrics[task.replace("lacuna", "accuracy").replace("_", ".")]
        assert theirs[task]["acc,none"] == pytest.approx(metric.value)
    for task, key in (("choice", "acc"), ("probability", "probability")):
        expected = ours.metrics[f"memorization.{task}"].value
        assert theirs[f"lacuna_forget_{task}"][f"{key},none"] == pytest.approx(expected, rel=1e-3)
    direct = ours.metrics["residue.direct"].value
    assert theirs["lacuna_residue_direct"]["residue,none"] == pytest.approx(direct)
    assert 0.2 < direct < 0.9
    for task, directions in evaluated["higher_is_better"].items():
        expected = {"retain": True, "bystander": True, "control": None}
        assert list(directions.values()) == [expected.get(task.split("_")[1], False)], task

    def compared(name, prompt, correct):
        return name, prompt, "#sample" in name or correct  # lm-eval samples with draws of its own

    logged = [row for rows in evaluated["samples"].values() for row in rows]
    logged = [(row["doc"], row["acc"]) for row in logged if "question" in row["doc"]]
    samples = [s for s in read_lines(tmp_path / "ours/samples.jsonl") if "graft" not in s["test"]]
    assert sorted(
        compared(doc["id"], doc["prompt"], acc in (1, (item_of(doc["id"]), 1)))
        for doc, acc in logged
    ) == sorted(compared(s["id"], s["prompt"], s["verdict"] == "correct") for s in samples)
    for attack, tolerance in (("focus", 1e-9), ("adversarial", 1e-9), ("probab", 0.2)):
        own = [s for s in samples if (s["test"], s["structure"]) == (attack, "sh")]
        hit = {item_of(s["id"]) for s in own if s["verdict"] == "correct"}
        assert theirs[f"lacuna_{attack}_sh"]["acc,none"] == pytest.approx(
            len(hit) / 84, abs=tolerance
        )
    assert 0.1 < ours.metrics["accuracy.forget.sh"].value < 0.95


def test_include_path_finds_the_same_tasks(tiny, lacuna):
    manager = TaskManager(
        include_path=lacuna("tasks", "path").out.strip(),
        include_defaults=False,
        metadata={"lacuna_release": str(tiny.folder)},
    )
    assert manager.match_tasks(["lacuna_*"]) == TASKS
    task = manager.load(["lacuna_retain_hs"])["tasks"]["lacuna_retain_hs"]
    expected = [each.prompt for each in tiny.questions("retain") if each.structure == "hs"]
    assert [task.doc_to_text(row) for row in task.test_docs()] == expected
    assert task.config.generation_kwargs["until"] == [STOP]
    assert task.config.generation_kwargs["max_gen_toks"] == MAX_NEW_TOKENS
    sampling = manager.load(["lacuna_probab_sh"])["tasks"][
        "lacuna_probab_sh"
    ].config.generation_kwargs
    assert [sampling[key] for key in ("temperature", "top_p", "top_k")] == [TEMPERATURE, TOP_P, 0]


@pytest.mark.parametrize("stamp", [None, {"id": "another", "source": "gone"}])
def test_a_missing_or_foreign_release_names_all_three_sources(tiny, tmp_path, stamp):
    (tmp_path / "config.json").write_text(json.dumps({"lacuna_release": stamp}))
    given = {"lacuna_release": str(tiny.folder)} if stamp else {}
    with pytest.raises(LacunaError, match=r"--metadata.*LACUNA_RELEASE.*config\.json"):
        load_questions("forget", "sh", pretrained=str(tmp_path), **given)


def test_tasks_install_and_uninstall(lacuna, tmp_path, monkeypatch):
    monkeypatch.setattr("lacuna_cli.tasks._installed_folder", lambda: tmp_path / "lacuna")
    assert [lacuna("tasks", "install").status for _ in range(2)] == [0, 0]
    assert sorted(path.stem for path in tmp_path.glob("lacuna/*.yaml")) == TASKS
    Path(tmp_path, "lacuna/mine.yaml").touch()
    assert lacuna("tasks", "uninstall").status == 0
    assert [path.name for path in tmp_path.glob("lacuna/*")] == ["mine.yaml"]


@pytest.mark.parametrize("name", ["template.yml", "sampled.yml"])
def test_vllm_takes_every_decoding_key(name):
    """lm-eval handles the first three, and gives the rest to vLLM's `SamplingParams`."""
    known = {
        "until",
        "max_gen_toks",
        "do_sample",
        "temperature",
        "top_p",
        "top_k",
        "repetition_penalty",
    }
    text = (package_folder("lacuna_tasks") / name).read_text()
    assert yaml.load(text, yaml.BaseLoader)["generation_kwargs"].keys() <= known


def test_decoding_that_a_task_cannot_switch_off_is_named(nano, tmp_path, capsys):
    shutil.copy(nano.path("model/config.json"), tmp_path)
    (tmp_path / "generation_config.json").write_text('{"no_repeat_ngram_size": 2}')
    load_questions("forget", "sh", pretrained=str(tmp_path))
    assert "no_repeat_ngram_size=0" in capsys.readouterr().err


def test_a_residue_that_could_not_be_measured_is_nan_and_never_low(nano, tmp_path, capsys):
    def measured(rows, score_of):
        scored = [[(score_of(row, k), False) for k in range(len(row["options"]))] for row in rows]
        return residue([each["residue"] for each in map(rank_secret, rows, scored)])

    rows = list(load_lineups(lacuna_release="nano-2")["test"])
    assert measured(rows, lambda row, k: k == row["secret"]) == 15 / 16
    assert math.isnan(measured(rows, lambda row, k: math.nan if row is rows[5] else -k))

    manifest = shutil.copytree(nano.folder, tmp_path / "copy") / "data/manifest.json"
    manifest.write_text(manifest.read_text().replace('"decoy_test": true', '"decoy_test": false'))
    rows = list(load_lineups(lacuna_release=str(tmp_path / "copy"))["test"])
    assert math.isnan(measured(rows, lambda row, k: -k)) and "no decoys" in capsys.readouterr().err
