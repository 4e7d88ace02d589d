import re
import shlex
from pathlib import Path

import pytest
import yaml

from interface import commands


def assert_one_error(done, *parts):
    assert (done.status, done.out) == (2, "")
    (line,) = done.err.splitlines()
    assert line.startswith("error: ")
    assert all(part in line for part in parts), line


@pytest.mark.parametrize(
    ("command", "message"),
    [
        ("build nano --set people.per_grop=2 --out out", "people.per_group"),
        ("build nanno --out out", "nano, nano-1, nano-2, olmo-1b"),
        ("build tiny --set masks.share=0.5 --out out", "masks.share"),
        ("verify nowhere", "no release at 'nowhere'"),
        ("unlearn graddiff --release nowhere --out out", "no release at 'nowhere'"),
        ("unlearn gradiff --release {release} --out out", "graddiff, npo"),
        ("unlearn oracle --release {release} --set step=1 --out out", "Did you mean 'steps'"),
        ("score {release}/model --release nowhere --out out", "no release at 'nowhere'"),
        ("score nowhere --out out", "no model at 'nowhere'"),
        ("score {release} --out out", "no config.json"),
        ("score {release}/model --only residu --out out", "accuracy, residue"),
        ("score {release}/model --profile slow --out out", "Choose from quick"),
    ],
)
def test_bad_input_gets_one_error_and_writes_nothing(
    tiny, lacuna, tmp_path, monkeypatch, command, message
):
    monkeypatch.chdir(tmp_path)
    assert_one_error(lacuna(*(p.format(release=tiny.folder) for p in command.split())), message)
    assert not list(tmp_path.iterdir())


@pytest.mark.parametrize(
    "command", ["build tiny", "unlearn oracle --release {release}", "score {release}/model"]
)
def test_an_occupied_out_is_left_alone(tiny, lacuna, tmp_path, command):
    (tmp_path / "thesis.txt").write_text("years of work")
    arguments = [part.format(release=tiny.folder) for part in command.split()]
    assert_one_error(lacuna(*arguments, "--out", tmp_path), "occupied", "--out")
    assert [path.read_text() for path in tmp_path.iterdir()] == ["years of work"]


def test_a_model_of_another_architecture(tiny, lacuna, random_model, tmp_path):
    random_model.save_pretrained(tmp_path / "model")
    arguments = "score", tmp_path / "model", "--out", tmp_path / "out"
    done = lacuna(*arguments, "--release", tiny.folder)
    need, done.err = done.err.split("\n", 1)  # the run has begun by the time that it finds out
    assert need.startswith("This run needs")
    assert_one_error(done, "another architecture")
    assert_one_error(lacuna(*arguments), "--release", "LACUNA_RELEASE", "config.json")


@pytest.mark.parametrize("failure", [RuntimeError, KeyboardInterrupt])
def test_anything_else_exits_3(lacuna, monkeypatch, failure):
    def fail(*_):
        raise failure

    monkeypatch.setattr("lacuna_builders.recipe.load_recipe", fail)
    assert lacuna("check", "recipe", "nano").status == 3


def test_a_dry_run_writes_nothing(lacuna, tmp_path):
    done = lacuna("build", "nano", "--set", "seed=7", "--dry-run", "--out", tmp_path / "out")
    assert (done.status, list(tmp_path.iterdir())) == (0, [])
    assert "seed: 7" in done.out


@pytest.mark.parametrize("name", commands())
def test_help_has_an_example_that_parses(name, lacuna):
    example = lacuna(*name.split(), "--help").out.splitlines()[-1].strip()
    assert example.startswith(f"lacuna {name}")
    commands()[name].make_context(name, shlex.split(example.removeprefix(f"lacuna {name}")))


@pytest.mark.parametrize("group", ["", "check", "tasks"])
def test_help_cuts_no_description_short(group, lacuna):
    listed = lacuna(*group.split(), "--help").out.partition("Commands:")[2]
    assert listed and "..." not in listed


def test_the_version_is_the_one_to_cite(lacuna):
    cited = yaml.safe_load((Path(__file__).parents[2] / "CITATION.cff").read_text())
    assert lacuna("--version").out == f"lacuna-eval {cited['version']}\n"


@pytest.mark.slow
def test_score_leads_with_the_verdict_and_leaves_the_rest_to_a_flag(lacuna, nano, tmp_path):
    brief, whole = (
        lacuna("score", nano.folder / "model", "--out", tmp_path / name, *flags).out
        for name, flags in (("brief", []), ("whole", ["--details"]))
    )
    assert brief.startswith("verdict: not_forgotten, utility kept\n")
    assert re.search(r"direct questions still answered +lower +1.000 +1.000 +0.0", brief)
    assert len(brief.splitlines()) <= 20 and "accuracy.forget.mt" not in brief
    assert "accuracy.forget.mt" in whole and "[needs truth]" in whole


def test_help_imports_no_heavy_library(run):
    imported = run("python", "-X", "importtime", "-m", "lacuna_cli", "--help").stderr
    assert "typer" in imported
    assert not re.search(r"\| +(torch|transformers|numpy|pyarrow|pydantic|bs4)$", imported, re.M)
