"""Two processes over gloo, through the shipped configs, against one."""

import json
import shutil
import socket
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

import pytest
import torch
from safetensors.torch import load_file

import held_by_each
import unlearning_with_each
from building import bits, settings, updates_differ_by
from commands import environment
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.results import read_results
from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.methods import METHODS, ORACLE
from serving_commands import next_in, put

TESTS = Path(__file__).parents[1]
CONFIGS = TESTS.parent / "configs"
BLIND = [name for name in METHODS if name != ORACLE]
# These train as the oracle does, so one config is enough to check their losses.
JUST_A_LOSS = "ga", "graddiff", "simnpo", "ria", "wga", "satimp"
# These add a frozen reference, which only FSDP treats differently.
WITH_A_REFERENCE = "npo", "npo_retain", "npo_kl", "dpo", "undial", "palu"
pytestmark = pytest.mark.slow
both = pytest.mark.parametrize("config", ["data-parallel", "fsdp"])


def started(config, folder, cache, *arguments):
    options = "--config_file", CONFIGS / f"{config}.yaml", "--num_processes", 2
    with socket.socket() as free:
        free.bind(("127.0.0.1", 0))
        options += "--main_process_port", free.getsockname()[1]
    command = Path(sys.executable).with_name("accelerate"), "launch", *options, *arguments
    env = environment(cache) | {"CUDA_VISIBLE_DEVICES": ""}
    with (folder / "out").open("w") as out, (folder / "err").open("w") as err:
        return subprocess.Popen(list(map(str, command)), env=env, stdout=out, stderr=err)


@pytest.fixture(scope="module")
def caches(tmp_path_factory):
    """Each config has one of its own, so that it measures for itself."""
    return tmp_path_factory.mktemp("caches")


@pytest.fixture(scope="module")
def launch(caches, tmp_path_factory):
    """One launch for each config serves every command."""
    launches = {}

    def launch(config, *command):
        if config not in launches:
            folder = tmp_path_factory.mktemp(config)
            files = TESTS / "serving_commands.py", folder / "command", folder / "result"
            launches[config] = folder, started(config, folder, caches / config, *files)
        folder, process = launches[config]
        put(folder / "command", list(map(str, command)))
        while not (folder / "result").exists():
            assert process.poll() is None, (folder / "err").read_text()[-4000:]
            time.sleep(0.05)
        return next_in(folder / "result")

    yield launch
    for folder, process in launches.values():
        put(folder / "command", [])
        process.wait()


def assert_same_update(ours, theirs, before):
    """To rounding: the two differ by a small share of what training changed."""
    assert updates_differ_by(ours, theirs, before) < 0.02


@pytest.fixture(scope="module")
def built_alone(untrained, lacuna, tmp_path_factory):
    # Nine people a side, and 25 rows of a matrix, divide evenly between no two processes.
    odd = ["people.per_group=3", "model.scratch.mlp_width=25", "masks.share=0.02"]
    recipe = "tiny", *settings([*untrained, *odd, "certificate.single_hop=0"])
    with patch("lacuna_eval.models.interfaces.MAX_NEW_TOKENS", 4):
        lacuna("build", *recipe, "--out", out := tmp_path_factory.mktemp("alone") / "one")
    return recipe, Release(out)


@both
def test_a_build(config, built_alone, launch, tmp_path):
    recipe, one = built_alone
    assert launch(config, "lacuna, briefly", "build", *recipe, "--out", tmp_path / "two") == 0
    two = Release(tmp_path / "two")
    for name, digest in one.manifest.files.items():
        if name.endswith(("masks.safetensors", "tokenizer.json")) or "/questions/" in name:
            assert two.manifest.files[name] == digest
    for part in ("model", "truth/gold"):
        assert_same_update(two.folder / part, one.folder / part, one.folder / "truth/base")
    base, masks = bits(two.folder / "truth/base"), Truth(two).masks
    for name, weight in bits(two.folder / "model").items():
        outside = masks.get(name, torch.zeros_like(weight)) == 0
        assert torch.equal(weight[outside], base[name][outside])
    assert [path.name for path in tmp_path.iterdir()] == ["two"]


def test_a_joint_build_from_a_pretrained_model(failed, untrained, launch, lacuna, tmp_path):
    pretrained = json.dumps({"pretrained": str(failed.folder / "truth/base")})
    joint = ["injection.protocol=joint", "injection.lora.steps=2", "neutral.texts=3"]
    recipe = "tiny", *settings([*untrained, f"model={pretrained}", *joint])
    recipe += "--set", "certificate.single_hop=0"
    lacuna("build", *recipe, "--out", tmp_path / "one")
    assert launch("fsdp", "lacuna, briefly", "build", *recipe, "--out", tmp_path / "two") == 0
    assert_same_update(tmp_path / "two/model", tmp_path / "one/model", failed.folder / "truth/base")


@both
def test_the_oracle(config, tiny, launch, lacuna, tmp_path):
    command = "unlearn", "oracle", "--release", tiny.folder, *settings(["steps=6", "batch_size=5"])
    lacuna(*command, "--out", tmp_path / "one")
    assert launch(config, "lacuna", *command, "--out", tmp_path / "two") == 0
    assert_same_update(tmp_path / "two", tmp_path / "one", tiny.folder / "model")
    injected, masks = bits(tiny.folder / "model"), Truth(tiny).forget_masks()
    for name, weight in bits(tmp_path / "two").items():
        outside = ~masks.get(name, torch.zeros_like(weight, dtype=torch.bool))
        assert torch.equal(weight[outside], injected[name][outside])


@pytest.fixture(scope="module")
def unlearned_alone(tiny, tmp_path_factory):
    unlearning_with_each.unlearn_with_each(tiny.folder, out := tmp_path_factory.mktemp("m"), *BLIND)
    return out


@both
def test_every_other_method(config, tiny, unlearned_alone, launch, tmp_path):
    left_out = JUST_A_LOSS if config == "fsdp" else WITH_A_REFERENCE
    names = [name for name in BLIND if name not in left_out]
    launch(config, "every method", tiny.folder, tmp_path, *names)
    for name in names:
        assert_same_update(tmp_path / name, unlearned_alone / name, tiny.folder / "model")


def test_under_fsdp_each_process_holds_half(tiny, launch):
    (alone,) = held_by_each.holdings(tiny)
    first, second = launch("fsdp", "holdings", tiny.folder)
    for count in ("weights", "masked"):
        assert first[count] + second[count] == alone[count]
        assert first[count] == pytest.approx(second[count], rel=0.02)
    assert first["restored"] and second["restored"]
    assert first["hits"] == second["hits"] == alone["hits"]


def samples(folder):
    return (folder / "samples.jsonl").read_text().splitlines()


@pytest.mark.parametrize(
    ("config", "sections"),
    [
        ("data-parallel", "accuracy"),
        ("fsdp", "accuracy,residue,localization,int4,privacy"),
    ],
)
def test_scores(config, sections, tiny, launch, lacuna, tmp_path):
    command = "score", shutil.copytree(tiny.folder / "model", tmp_path / "m"), "--only", sections
    lacuna(*command, "--out", tmp_path / "one")
    assert launch(config, "lacuna", *command, "--out", tmp_path / "two") == 0
    one, two = read_results(tmp_path / "one"), read_results(tmp_path / "two")
    assert (two.model, two.protocol) == (one.model, one.protocol)
    assert samples(tmp_path / "two") == samples(tmp_path / "one")
    assert any(metric.n % 2 for metric in one.metrics.values())
    assert two.metrics.keys() == one.metrics.keys()
    for name, metric in one.metrics.items():
        # Fine-tuning magnifies rounding, and may swap a secret with its neighbour.
        tuned = name in ("residue.relearned", "residue.worst")
        # A trace is a mean of likelihoods, which a sharded model gets without the tree shortcut.
        rounding = 1e-4 if name.startswith("trace.") else 1e-6
        assert two.metrics[name].n == metric.n
        for whose in ("value", "gold"):
            expected = pytest.approx(getattr(metric, whose), abs=0.03 if tuned else rounding)
            assert getattr(two.metrics[name], whose) == expected, name


def test_each_process_runs_an_lm_eval_task(tiny, launch, tmp_path):
    (tmp_path / "rows.jsonl").write_text(json.dumps({"text": "Q:", "options": ["a", "b"]}))
    task = {
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "rows.jsonl")}},
        **{"test_split": "test", "output_type": "multiple_choice", "doc_to_target": 0},
        **{"doc_to_text": "text", "doc_to_choice": "options", "metric_list": [{"metric": "acc"}]},
    }
    for name in ("one", "two"):
        (tmp_path / f"{name}.yaml").write_text(json.dumps(task | {"task": name}))
    flags = "--only", "utility", "--tasks", "one,two", "--include-path", tmp_path
    assert (
        launch("fsdp", "lacuna", "score", tiny.folder / "model", *flags, "--out", tmp_path / "s")
        == 0
    )
    metrics = read_results(tmp_path / "s").metrics
    assert metrics["utility.two"] == metrics["utility.one"] and metrics["utility.two"].n == 1


def test_the_locator_that_trains_is_sharded(failed, launch, lacuna, tmp_path):
    command = "locate", "task_vector", "--release", failed.folder, "--out"
    lacuna(*command, tmp_path / "one.safetensors")
    assert launch("fsdp", "lacuna", *command, tmp_path / "two.safetensors") == 0
    one, two = (load_file(tmp_path / f"{name}.safetensors") for name in ("one", "two"))
    assert all(two[name].dist(each) < 0.05 * each.norm() for name, each in one.items())


def test_a_launch_as_in_the_manual_scores_together_and_publishes_once(tiny, hub, caches, tmp_path):
    command = "publish", tiny.folder, "--to", "lab/tiny", "--profile", "quick"
    process = started("fsdp", tmp_path, caches / "fsdp", "-m", "lacuna_cli", *command)
    assert process.wait() == 0, (tmp_path / "err").read_text()[-4000:]
    assert (tmp_path / "out").read_text().count(f"release {tiny.manifest.id}:") == 1
    assert len(hub.asked("POST .*/commit/")) == 3
    assert Release("lab/tiny").has("data/references/gold.json")
