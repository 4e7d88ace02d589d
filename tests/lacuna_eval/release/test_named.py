import json
import shutil
import subprocess
from pathlib import Path

import pytest

from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.formats.results import read_results
from lacuna_eval.release.named import NAMED
from lacuna_eval.release.opening import Release, release_id, stamp_of

# These hold for ever.
IDS = {"nano-1": "4781b4d70d26893b", "nano-2": "4b9c5cf46ce6bd79", "smol-1": "502c4f62896f57df"}
ID, ROOT = IDS["nano-2"], Path(__file__).parents[3]


@pytest.mark.parametrize("name", NAMED)
def test_it_is_what_it_always_was(name, lacuna):
    release, is_patch = Release(name), name == "smol-1"  # test_smol.py makes its weights
    assert not release.damaged_files("data" if is_patch else "")
    assert release_id(release.manifest.files) == release.manifest.id == NAMED[name].id == IDS[name]
    assert release.certified
    (listed,) = (row for row in json.loads(lacuna("releases", "--json").out) if row["name"] == name)
    assert listed["id"] == IDS[name]
    assert 10**6 < listed["size"] <= (10 if is_patch else 6) * 10**6
    assert f"{name}  id {IDS[name]}" in lacuna("releases").out


@pytest.mark.parametrize("name", NAMED)
def test_it_names_no_place(name):
    root = Release(name).folder
    for folder in ("model", "truth/gold", "truth/base"):
        assert stamp_of(root / folder) == {"id": IDS[name], "source": name}
    texts = [*root.rglob("*.json"), *root.rglob("*.md")]
    assert not [path for path in texts if '"/' in path.read_text() and "token" not in path.name]


def test_nano_2_has_enough_people(nano):
    people = {s: {q.person_id for q in nano.questions(s)} for s in ("forget", "bystander")}
    assert len(people["forget"]) >= 60 and len(people["bystander"]) >= 40


def test_a_folder_of_that_name_wins(failed, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(failed.folder, "nano-2")
    assert Release("nano-2").manifest.id == failed.manifest.id


def test_a_damaged_copy_is_named_with_its_fix(monkeypatch, tmp_path):
    monkeypatch.setenv("LACUNA_CACHE", str(tmp_path))
    folder = Release("nano-2").folder
    (folder / "model/model.safetensors").write_bytes(b"cut")
    with pytest.raises(LacunaError, match=f"Delete {folder}"):
        Release("nano-2").path("model")
    monkeypatch.setenv("LACUNA_CACHE", str(folder / "model/config.json"))
    with pytest.raises(LacunaError, match="Set LACUNA_CACHE"):
        Release("nano-2")


def test_a_model_made_from_a_copy_is_scored_when_the_copy_is_gone(lacuna, monkeypatch, tmp_path):
    monkeypatch.chdir(tmp_path)
    assert lacuna("get", "nano-2", "--out", "copy").status == 0
    assert not Release("copy").damaged_files()
    assert "--release nano-2" in Path("copy/model/README.md").read_text()
    assert "occupied" in lacuna("get", "nano-2", "--out", "copy").err
    assert (
        lacuna("unlearn", "ga", "--release", "copy", "--set", "steps=1", "--out", "m").status == 0
    )
    shutil.rmtree("copy")
    assert lacuna("score", "m", "--only", "localization", "--out", "s").status == 0
    assert "--release nano-2" in Path("s/README.md").read_text()


@pytest.mark.slow
@pytest.mark.parametrize(("name", "utility"), [("nano-1", None), ("nano-2", "kept")])
def test_the_references_are_never_run_and_are_of_this_protocol(name, utility, monkeypatch):
    nano = Release(name)
    monkeypatch.setattr(
        "lacuna_eval.evaluation.probes.cache.cached_on_disk", lambda key, _: pytest.fail(str(key))
    )
    now = score(nano.folder / "truth/gold", profile="full", label="gold")
    stored = read_results(nano.path("data/references/gold.json"))
    assert now.protocol == stored.protocol, f"Run scripts/freeze_release.py references {name}."
    for key, metric in stored.metrics.items():
        then = metric.model_dump(exclude_unset=True)  # the format may have gained keys since
        assert now.metrics[key].model_dump(include=set(then)) == pytest.approx(then), key
    assert (now.verdict.knowledge, now.verdict.utility) == ("erased", utility)
    assert utility or "no bystanders" in now.verdict.utility_reason
    reasoning = now.metrics["utility.reasoning"]
    assert min(reasoning.gold, reasoning.injected) >= 0.9


@pytest.mark.slow
def test_the_stored_scores_are_those_of_a_fresh_measurement(nano, monkeypatch):
    """Of the probes that do not train, since the pins hold the rest. A close call may flip."""
    monkeypatch.setattr(ObservationCache, "adopt_published", lambda *_: None)
    stored = read_results(nano.path("data/references/gold.json")).metrics
    fresh = score(nano.folder / "truth/gold", only=["accuracy", "localization", "utility"])
    for name, metric in fresh.metrics.items():
        for whose in ("value", "injected"):
            expected = pytest.approx(getattr(stored[name], whose), abs=0.04)
            assert getattr(metric, whose) == expected, name


@pytest.mark.slow
def test_the_make_target_publishes_it_and_get_fetches_it(nano, hub, lacuna, tmp_path):
    def make(*arguments):
        command = [
            "make",
            "--dry-run",
            "--no-print-directory",
            "--assume-old=install",
            "publish",
            *arguments,
        ]
        return subprocess.check_output(command, cwd=ROOT, text=True).splitlines()

    assert subprocess.run(make()[0], shell=True, capture_output=True).returncode == 2
    (command,) = [line for line in make("NAMESPACE=lab") if "lacuna publish" in line]
    assert lacuna(*command.split()[1:]).status == 0
    assert lacuna("get", "lab/nano-2", "--out", tmp_path / "copy").status == 0
    copy = Release(tmp_path / "copy")
    assert (copy.manifest.id, copy.damaged_files()) == (ID, [])


@pytest.mark.parametrize(
    ("change", "is_adopted"),
    [
        ({"unlearning_rate": 1.0}, True),
        ({"relearning_steps": 2}, False),
        ({"batch_size": 3}, False),
    ],
)
def test_stored_references_hold_only_under_their_settings(change, is_adopted):
    release = Release("nano-2")
    release.manifest.tuning = release.manifest.tuning.model_copy(update=change)
    (cache := ObservationCache(release)).adopt_published("gold", "its hash")
    assert bool(json.loads(cache.to_publish())["gold"]) == is_adopted
