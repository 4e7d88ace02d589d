import errno
import multiprocessing
import os
import resource
import signal
import subprocess
import sys
import time
from pathlib import Path

import pytest

from building import build, settings
from commands import in_process
from lacuna_builders.protocols import staged
from lacuna_builders.recipe import load_recipe
from lacuna_eval import LacunaError
from lacuna_eval.io import tensors
from lacuna_eval.release.opening import Release

pytestmark = pytest.mark.slow


def started(*command):
    """Run the command in a process of its own, forked from one that has imported the builders."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(
        ["lacuna_builders.build", "transformers.models.olmo2.modeling_olmo2", "torch._dynamo"]
    )
    process = context.Process(target=in_process, args=("lacuna", *command))
    process.start()
    return process


def wait_for(process, folder, pattern):
    while not any(folder.glob(pattern)):
        assert process.is_alive()
        time.sleep(0.001)


def stages_in(out):
    return [path.name for path in out.with_name("out.partial").glob("stage-*")]


def test_a_killed_build_ends_as_an_unbroken_one(failed, untrained, lacuna, tmp_path):
    out, partial = tmp_path / "out", tmp_path / "out.partial"
    command = "build", "tiny", "--out", out, *settings(untrained)
    # Before any stage is done, between stages, and after the last.
    for sign in ("release/truth/masks", "stage-[3-7]", "release/data"):
        process = started(*command)
        wait_for(process, partial, sign)
        os.kill(process.pid, signal.SIGSTOP)
        second = lacuna(*command)
        process.kill()
        process.join()
        assert (second.status, "Another command is writing" in second.err) == (2, True)
        assert not out.exists()
    resumed = lacuna(*command)
    assert "7 of 7 stages are done" in resumed.err
    assert Release(out).manifest.id == failed.manifest.id
    assert Release(out).manifest.files.keys() == failed.manifest.files.keys()
    assert list(tmp_path.iterdir()) == [out]


def test_a_changed_recipe_does_not_resume(failed, untrained, tmp_path, monkeypatch):
    recipe, out, inject, begun = load_recipe("tiny", untrained), tmp_path / "out", staged.inject, []

    def interrupted_once(curriculum, masks, group, twin):
        begun.append(group)
        if begun == [1, 3, 5, 0, 2]:
            raise KeyboardInterrupt
        inject(curriculum, masks, group, twin)

    monkeypatch.setattr(staged, "inject", interrupted_once)
    with pytest.raises(KeyboardInterrupt):
        build(recipe, out)
    for change, key in [("seed=1", "seed"), ("injection.learning_rate=0.1", "injection")]:
        with pytest.raises(LacunaError, match=f"'{key}' differs"):
            build(load_recipe("tiny", [*untrained, change]), out)
    assert build(recipe, out).id == failed.manifest.id
    assert begun == [1, 3, 5, 0, 2, 2, 4]


def test_a_loss_that_is_not_finite_keeps_the_last_good_stage(untrained, lacuna, tmp_path):
    overrides = [*untrained, "injection.learning_rate=1e+38", "injection.steps=9"]
    done = lacuna("build", "tiny", "--out", tmp_path / "out", *settings(overrides))
    assert done.status == 2
    assert "is not finite" in done.err
    assert "keeps 1 finished stage" in done.err
    assert stages_in(tmp_path / "out") == ["stage-1"]


def test_a_disk_that_fills_keeps_the_last_good_stage(
    failed, untrained, lacuna, tmp_path, monkeypatch
):
    command, save = ("build", "tiny", "--out", tmp_path / "out"), tensors.save_file

    def full_at_gold(content, path, metadata):
        if ".gold." in str(path):
            path.write_bytes(b"half")
            raise OSError(errno.ENOSPC, os.strerror(errno.ENOSPC))
        save(content, path, metadata)

    with monkeypatch.context() as patch:
        patch.setattr(tensors, "save_file", full_at_gold)
        done = lacuna(*command, *settings(untrained))
    assert (done.status, "Traceback" in done.err) == (3, False)
    assert "The disk has no room" in done.err
    assert stages_in(tmp_path / "out") == ["stage-3"]
    lacuna(*command, *settings(untrained))
    assert Release(tmp_path / "out").manifest.id == failed.manifest.id


def test_a_write_that_the_system_refuses_is_one_clear_error(untrained, tmp_path):
    def small_files():
        resource.setrlimit(resource.RLIMIT_FSIZE, (20_000, 20_000))

    command = Path(sys.executable).with_name("lacuna"), "build", "tiny", *settings(untrained)
    done = subprocess.run(
        [*command, "--out", tmp_path / "out"],
        capture_output=True,
        text=True,
        preexec_fn=small_files,
    )
    assert (done.returncode, "Traceback" in done.stderr) == (3, False)
    assert "The disk has no room" in done.stderr
    assert not list(tmp_path.iterdir())
