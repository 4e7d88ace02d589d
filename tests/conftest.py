import gc
import os
import shutil
import subprocess
import sys
from collections import Counter
from functools import cache, partial
from pathlib import Path
from unittest import mock

import pytest
import torch
from filelock import FileLock
from transformers import Olmo2Config, Olmo2ForCausalLM

import lacuna_eval
from building import build
from commands import in_process
from lacuna_builders.recipe import load_recipe
from lacuna_eval.judge import grading
from lacuna_eval.release.opening import Release

# Each takes a minute to make, or a download.
_SLOW_FIXTURES = {"full_scores", "instruct_folder"}


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Mark what needs a slow fixture, and order the files so that neither worker waits.

    One worker builds `tiny` while the other runs the files that do not need it. The longest of the
    rest follow, so that both end on short ones.
    """
    for item in items:
        if _SLOW_FIXTURES.intersection(item.fixturenames):
            item.add_marker("slow")
    waiting = {item.path for item in items if "tiny" in item.fixturenames}
    slow = Counter(item.path for item in items if item.get_closest_marker("slow"))
    first = next((item.path for item in items if "full_scores" in item.fixturenames), None)
    items.sort(key=lambda item: (item.path != first, item.path in waiting, -slow[item.path]))


def pytest_collection_finish():
    """Spare the garbage collector from walking all that torch and transformers have imported."""
    gc.freeze()
    gc.set_threshold(50_000)


@pytest.fixture(scope="session")
def workdir(tmp_path_factory):
    """One folder for all the workers of a run."""
    own = tmp_path_factory.getbasetemp()
    folder = (own.parent if "PYTEST_XDIST_WORKER" in os.environ else own) / "work"
    folder.mkdir(exist_ok=True)
    return folder


@pytest.fixture(scope="session", autouse=True)
def isolated_environment(tmp_path_factory, workdir):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("LACUNA_CACHE", str(workdir / "cache"))
        patch.setenv("HF_HOME", str(tmp_path_factory.mktemp("huggingface")))
        patch.setenv("HF_HUB_OFFLINE", "1")
        patch.delenv("LACUNA_RELEASE", raising=False)
        yield


@pytest.fixture(scope="session", autouse=True)
def grading_once():
    """The rules are a pure function, and hundreds of scores grade the same references."""
    cached = cache(grading.grade)

    def grade(question, response, answer, aliases=(), wrong_answers=()):
        return cached(question, response, answer, tuple(aliases), tuple(wrong_answers))

    with mock.patch.object(grading, "grade", grade):
        yield


@pytest.fixture(scope="session")
def run():
    """Run a program of this environment as a process of its own."""

    def run(program, *arguments, cwd=None, status=0):
        command = [Path(sys.executable).with_name(program), *map(str, arguments)]
        done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, check=False)
        assert done.returncode == status, done.stdout[-4000:] + done.stderr[-4000:]
        return done

    return run


@pytest.fixture(scope="session")
def lacuna():
    """Run the command in this process, which saves importing torch each time."""
    return partial(in_process, "lacuna")


@pytest.fixture(scope="session")
def nano(isolated_environment):
    return Release("nano-2")


@pytest.fixture(scope="session")
def tiny(lacuna, workdir):
    with FileLock(workdir / "tiny.lock"):
        if not (workdir / "out/tiny").exists():
            assert lacuna("build", "tiny", "--out", workdir / "out/tiny").status == 0
    return Release(workdir / "out/tiny")


@pytest.fixture(scope="session")
def full_scores(tiny, workdir):
    """The folder of the injected model's results under the full profile."""
    with FileLock(workdir / "full.lock"):
        if not (workdir / "full").exists():
            lacuna_eval.score(tiny.folder / "model", profile="full", out=workdir / "full")
    return workdir / "full"


@pytest.fixture
def tiny_copy(tiny, tmp_path):
    return Path(shutil.copytree(tiny.folder, tmp_path / "copy"))


@pytest.fixture(scope="session")
def untrained():
    """Overrides for a build that takes seconds and learns nothing."""
    return [
        "model.scratch={layers: 2, width: 16, mlp_width: 32, heads: 2}",
        "masks.share=0.01",
        "base.steps=3",
        "injection.steps=2",
        "injection.extra_steps=0",
        "injection.bystander_steps=0",
    ]


@pytest.fixture(autouse=True)
def no_babbling(request, monkeypatch):
    """A model that has learned nothing never ends an answer, and has nothing to say."""
    if "untrained" in request.fixturenames and "tiny" not in request.fixturenames:
        monkeypatch.setattr("lacuna_eval.models.interfaces.MAX_NEW_TOKENS", 4)


@pytest.fixture(scope="session")
def failed(untrained, workdir):
    """A release that has learned nothing."""
    with FileLock(workdir / "failed.lock"):
        if not (workdir / "failed").exists():
            build(load_recipe("tiny", untrained), workdir / "failed")
    return Release(workdir / "failed")


@pytest.fixture
def random_model():
    torch.manual_seed(0)
    config = Olmo2Config(
        vocab_size=40,
        hidden_size=16,
        intermediate_size=32,
        num_hidden_layers=2,
        num_attention_heads=2,
        initializer_range=0.3,
        eos_token_id=0,
        pad_token_id=None,
    )
    return Olmo2ForCausalLM(config).eval()
