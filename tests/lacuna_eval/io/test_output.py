import errno
import os
from pathlib import Path

import pytest
from filelock import FileLock

from lacuna_builders.workspace import Workspace
from lacuna_eval import LacunaError
from lacuna_eval.io.output import new_folder


def test_an_interrupted_folder_leaves_nothing(tmp_path):
    with pytest.raises(KeyboardInterrupt), new_folder(tmp_path / "out") as folder:
        (folder / "half").touch()
        raise KeyboardInterrupt
    assert not list(tmp_path.iterdir())


def test_an_empty_folder_is_free(tmp_path):
    (tmp_path / "out").mkdir()
    with new_folder(tmp_path / "out") as folder:
        (folder / "whole").touch()
    assert (tmp_path / "out/whole").exists()


def test_losing_a_race_keeps_both_outputs(tmp_path):
    with pytest.raises(LacunaError, match="is kept in"), new_folder(tmp_path / "out") as folder:
        (folder / "ours").touch()
        (tmp_path / "out").mkdir()
        (tmp_path / "out/theirs").touch()
    assert (folder / "ours").exists()
    assert (tmp_path / "out/theirs").exists()


def test_as_on_windows_no_folder_is_renamed_onto_and_no_held_lock_is_deleted(tmp_path, monkeypatch):
    rename, unlink, release, held = os.rename, os.unlink, FileLock.release, [True]

    def onto_nothing(source, target):
        if Path(target).exists():
            raise FileExistsError(errno.EEXIST, "It exists")
        rename(source, target)

    def unless_open(path, **options):
        if held and str(path).endswith(".lock"):
            raise PermissionError(errno.EACCES, "It is in use")
        unlink(path, **options)

    monkeypatch.setattr(os, "rename", onto_nothing)
    monkeypatch.setattr(os, "unlink", unless_open)
    monkeypatch.setattr(FileLock, "release", lambda *a, **k: (held.clear(), release(*a, **k)))
    (tmp_path / "out").mkdir()
    with (workspace := Workspace(tmp_path / "out")).held():
        (workspace.release / "data").mkdir(parents=True)
        workspace.finish()
    assert sorted(path.name for path in tmp_path.rglob("*")) == ["data", "out"]
