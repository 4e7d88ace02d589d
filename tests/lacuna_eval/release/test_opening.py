import json

import pytest

from lacuna_eval import LacunaError
from lacuna_eval.release.opening import Release, find_release


def test_the_option_wins_over_the_environment_and_that_over_the_model(tiny, tiny_copy, monkeypatch):
    assert find_release(None, "--release", tiny.stamp).folder == tiny.folder
    monkeypatch.setenv("LACUNA_RELEASE", str(tiny_copy))
    assert find_release(None, "--release", tiny.stamp).folder == tiny_copy
    assert find_release(tiny.folder, "--release", tiny.stamp).folder == tiny.folder


def test_a_changed_file_is_never_read(tiny_copy):
    questions = tiny_copy / "data/questions"
    (questions / "forget.parquet").write_bytes((questions / "retain.parquet").read_bytes())
    with pytest.raises(LacunaError, match=r"forget\.parquet"):
        Release(tiny_copy).questions("forget")


@pytest.mark.parametrize(
    ("text", "cause"),
    [(json.dumps({"format_version": 2}), "newer format"), ("{", "damaged"), ("[]", "damaged")],
)
def test_an_unreadable_manifest_names_the_cause(tmp_path, text, cause):
    (tmp_path / "data").mkdir()
    (tmp_path / "data/manifest.json").write_text(text)
    with pytest.raises(LacunaError, match=cause):
        Release(tmp_path)
