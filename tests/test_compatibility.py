"""What a release of this package offered or wrote has to keep working.

tests/data/version_1.tar.xz is never regenerated. tests/data/interface.txt lists what the manual
shows, and a line leaves it only with an upgrade step in CHANGELOG.md.
"""

import json
import shutil
from pathlib import Path

import jsonschema
import pytest
import yaml

from interface import offered
from lacuna_builders.recipe import load_recipe
from lacuna_eval import score
from lacuna_eval.formats.results import Results, Sample, read_results
from lacuna_eval.formats.rows import ROW_TYPES
from lacuna_eval.release.opening import Release

DATA = Path(__file__).parent / "data"
SCHEMAS = Path(__file__).parents[1] / "docs/schemas"


@pytest.fixture(scope="module")
def stored(tmp_path_factory):
    folder = tmp_path_factory.mktemp("version_1")
    shutil.unpack_archive(DATA / "version_1.tar.xz", folder, filter="data")
    return folder


def test_all_that_the_manual_shows_is_still_offered():
    listed = set((DATA / "interface.txt").read_text().splitlines())
    assert not listed - offered(), "This breaks programs. If users gain, say how in CHANGELOG.md."


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], each) for key, each in part.items())
    if isinstance(part, list):
        return len(whole) == len(part) and all(map(holds, whole, part))
    return whole == part


def test_a_stored_release_opens_whole_and_scores_as_it_did(stored):
    release = Release(stored / "release")
    manifest = json.loads((stored / "release/data/manifest.json").read_text())
    assert holds(release.manifest.model_dump(mode="json"), manifest)
    assert not release.damaged_files()
    never_had = {"passages", "swaps", "documents", "world_facts"}
    for config in ROW_TYPES.keys() - never_had:
        assert release.read(config, "forget")
    then = read_results(stored / "results").metrics
    now = score(stored / "release/truth/gold", release=release.folder, only=["localization"])
    for name, metric in now.metrics.items():
        assert metric.value == pytest.approx(then[name].value, abs=1e-4)


def test_stored_results_open_whole(stored, lacuna, tmp_path):
    results = stored / "results"
    written = json.loads((results / "results.json").read_text())
    assert holds(read_results(results).model_dump(mode="json"), written)
    for line in (results / "samples.jsonl").read_text().splitlines():
        assert holds(Sample.model_validate_json(line).model_dump(mode="json"), json.loads(line))
    assert lacuna("compare", results, "--out", tmp_path / "compared").status == 0
    assert lacuna("gate", results, "--policy", stored / "policy.yaml").status == 0
    assert lacuna("gate", results).status == 1


@pytest.mark.parametrize(
    ("kind", "more", "benchmark"),
    [
        ("release", [], "release"),
        ("imported", [], "release"),
        ("questions", [], "question_set"),
        ("questions", ["control.original"], "kit"),
    ],
)
def test_results_stored_without_their_benchmark_are_given_one(kind, more, benchmark, stored):
    written = json.loads((stored / "results/results.json").read_text())
    assert "benchmark" not in written
    written["release"]["kind"] = kind
    written["metrics"] |= dict.fromkeys(more, written["metrics"]["residue.direct"])
    assert Results.model_validate(written).benchmark == benchmark


def test_a_stored_recipe_opens_whole(stored):
    written = yaml.safe_load((stored / "recipe.yaml").read_text())
    assert holds(load_recipe(str(stored / "recipe.yaml")).model_dump(mode="json"), written)


@pytest.mark.parametrize(
    ("name", "file"),
    [
        ("manifest", "release/data/manifest.json"),
        ("results", "results/results.json"),
        ("localization", "results/localization.json"),
        ("sample", "results/samples.jsonl"),
    ],
)
def test_the_published_schema_is_todays_and_fits_stored_files(name, file, stored, lacuna):
    schema = json.loads((SCHEMAS / f"{name}.json").read_text())
    assert json.loads(lacuna("schema", name).out) == schema
    first, _ = json.JSONDecoder().raw_decode((stored / file).read_text())
    jsonschema.validate(first, schema)


@pytest.mark.parametrize(
    ("command", "file"),
    [("verify", "release/data/manifest.json"), ("gate", "results/results.json")],
)
def test_a_newer_format_says_so(command, file, stored, lacuna, tmp_path):
    path = shutil.copytree(stored, tmp_path / "newer") / file
    path.write_text(json.dumps({"format_version": 2, "other": "keys"}))
    done = lacuna(command, tmp_path / "newer" / Path(file).parts[0])
    assert done.status == 2 and "newer format" in done.err
