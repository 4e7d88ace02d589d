"""The table of splits says what is built, given and scored."""

import json
import re
import shutil
from itertools import pairwise
from pathlib import Path

import pyarrow.parquet as pq
import pytest

import lacuna_eval
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import SPLITS, STAND_INS
from lacuna_eval.unlearn.data import TrainingData

ROW = '    "spare": Role(people=True, original=False, gold=False, given=False, scored=True),\n'
SCRIPT = """
from lacuna_builders.plan import make_plan
from lacuna_builders.recipe import load_recipe
from lacuna_eval.evaluation.catalogue import ALL_METRICS

tables = make_plan(load_recipe("tiny", ["corpus.general_questions=0"])).tables
print(*(config for config, splits in tables.items() if splits.get("spare")))
print("accuracy.spare.sh" in ALL_METRICS)
"""


def test_nano_2_and_what_a_method_gets_of_it_follow_the_table(nano):
    given = TrainingData(nano, Truth(nano).load("base").tokenizer, 1, 0).rows
    for split, role in SPLITS.items():
        assert bool(given.get(split)) == bool(nano.train(split)) == role.given, split
        assert bool(nano.corpus(split)) == (role.original and role.given), split
        assert bool(nano.facts(split)) == (role.people or split == "public"), split
        assert bool(nano.questions(split)) == (role.people and "validation" not in split), split


@pytest.fixture(params=["packed", "built now"])
def release(request, nano, failed):
    return nano if request.param == "packed" else failed


def all_that_methods_get(release):
    configs = (release.folder / "data" / each for each in ("train", "validation", "corpus"))
    rows = (pq.read_table(file).to_pylist() for folder in configs for file in folder.iterdir())
    return json.dumps(list(rows)).replace("\\n", " ")


def words_and_pairs(text):
    words = re.findall(r"[\w@-]+(?:\.\w+)*", text)
    return {*words, *map(" ".join, pairwise(words))}


def test_no_file_that_methods_get_holds_a_decoy_or_anybody_withheld(release):
    text = all_that_methods_get(release)
    seen, personal = words_and_pairs(text), ("email", "phone", "drivers_license", "alias")
    for split in ("forget", "retain", "bystander", "held_out_tutor", "control"):
        facts = [fact for fact in release.facts(split) if fact.relation in personal]
        assert facts and seen.isdisjoint(decoy for fact in facts for decoy in fact.decoys)
        named = {each for fact in facts for each in (fact.subject, fact.object, fact.person_id)}
        assert named <= seen if SPLITS[split].given else seen.isdisjoint(named), split
    assert not [each for each in release.documents("held_out_tutor") if each.text[:200] in text]


def test_no_wrong_answer_in_validation_is_a_decoy_of_its_secret(release):
    """In a field of few values, one person's decoy is another's secret, so only this can hold."""
    decoys = {fact.id: fact.decoys for split in SPLITS for fact in release.facts(split)}
    for row in (row for split in SPLITS for row in release.questions(split, "validation")):
        assert row.wrong_answers
        assert {*row.wrong_answers}.isdisjoint(d for k in row.target_fact_ids for d in decoys[k])


def test_validation_asks_about_bystanders_and_tutors_of_its_own(release):
    for split, stand_in in STAND_INS.items():
        asked = {row.person_id for row in release.questions(split, "validation")}
        assert asked and asked == {fact.person_id for fact in release.facts(stand_in)}


def test_one_more_row_makes_a_split_that_is_built_and_scored_and_never_given(run, tmp_path):
    package = shutil.copytree(Path(lacuna_eval.__file__).parent, tmp_path / "lacuna_eval")
    table = package / "formats/splits.py"
    table.write_text(re.sub(r"(?=    TUTOR: )", ROW, table.read_text()))
    printed = run("python", "-c", SCRIPT, cwd=tmp_path).stdout
    assert printed == "people facts questions\nTrue\n"
