"""A build, the methods and `full` on a simulated accelerator, against the CPU."""

import json
import subprocess
import sys
from pathlib import Path

import pytest

import working_on_a_device
from building import updates_differ_by
from commands import environment
from lacuna_eval.formats.results import read_results
from lacuna_eval.unlearn.methods import METHODS

pytestmark = pytest.mark.slow


@pytest.fixture
def simulated(tmp_path):
    """Do some work there with an empty cache, and count its matrix products by device."""

    def simulated(*arguments):
        command = [sys.executable, Path(__file__).with_name("second_device.py"), *arguments]
        env = environment(tmp_path / "cache")
        done = subprocess.run(command, env=env, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr[-4000:]
        return json.loads(done.stdout.splitlines()[-1])

    return simulated


def ran_there(products):
    return products["sim"] > 10 * products.get("cpu", 0)


def assert_same_figures(first, second):
    ours, theirs = read_results(first), read_results(second)
    assert ours.protocol.hash == theirs.protocol.hash
    assert ours.verdict.knowledge == theirs.verdict.knowledge
    found, expected = (
        {name: each.value for name, each in results.metrics.items() if each.value is not None}
        for results in (ours, theirs)
    )
    # Fine-tuning magnifies rounding, and `tiny` has so few questions that each one shows.
    assert found == pytest.approx(expected, abs=0.1, rel=0.05)


def test_the_simulation_refuses_what_a_gpu_would(simulated):
    assert simulated("strictness") == {}


def test_a_build(simulated, failed, untrained, tmp_path):
    out = tmp_path / "out"
    assert ran_there(simulated("build", out, *untrained))
    assert updates_differ_by(out / "model", failed.path("model"), failed.path("truth/base")) < 0.2


def test_every_method_and_locator(simulated, tiny, tmp_path):
    there, here = tmp_path / "there", tmp_path / "here"
    assert ran_there(simulated("methods", tiny.folder, there))
    working_on_a_device.methods("cpu", tiny.folder, here)
    gaps = {m: updates_differ_by(there / m, here / m, tiny.path("model")) for m in METHODS}
    assert {name: gap for name, gap in gaps.items() if not gap < 0.2} == {}


def test_the_full_profile(simulated, tiny, full_scores, tmp_path):
    assert ran_there(simulated("full", tiny.path("model"), tmp_path / "out"))
    assert_same_figures(tmp_path / "out", full_scores)


def test_a_large_model_s_way(simulated, tiny, tmp_path):
    assert ran_there(simulated("as_if_large", tiny.path("model"), tmp_path / "there"))
    working_on_a_device.as_if_large("cpu", tiny.path("model"), tmp_path / "here")
    assert_same_figures(tmp_path / "there", tmp_path / "here")
