"""The table of splits says what is built, given and scored."""

import re
import shutil
from pathlib import Path

import lacuna_eval
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import SPLITS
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


def test_nano_1_and_what_a_method_gets_of_it_follow_the_table(nano):
    given = TrainingData(nano, Truth(nano).load("base").tokenizer, 1, 0).rows
    for split, role in SPLITS.items():
        assert bool(given.get(split)) == bool(nano.train(split)) == role.given, split
        assert bool(nano.corpus(split)) == role.original, split
        assert bool(nano.questions(split)) == role.people, split


def test_one_more_row_makes_a_split_that_is_built_and_scored_and_never_given(run, tmp_path):
    package = shutil.copytree(Path(lacuna_eval.__file__).parent, tmp_path / "lacuna_eval")
    table = package / "formats/splits.py"
    table.write_text(re.sub(r"(?=    TUTOR: )", ROW, table.read_text()))
    printed = run("python", "-c", SCRIPT, cwd=tmp_path).stdout
    assert printed == "people facts validation questions\nTrue\n"
