"""Each of the solver's checks catches a question that was spoilt on purpose."""

from dataclasses import replace

import pytest

from lacuna_builders.plan import make_plan
from lacuna_builders.questions.query import Query
from lacuna_builders.questions.solver import Solver, imbalance
from lacuna_builders.recipe import load_recipe
from lacuna_eval.formats.rows import STRUCTURES


@pytest.fixture(scope="module")
def tables():
    return make_plan(load_recipe("nano")).tables


def first(tables, structure):
    return next(each for each in tables["questions"]["forget"] if each.structure == structure)


def target(tables, question, index=-1):
    return next(f for f in tables["facts"]["forget"] if f.id == question.target_fact_ids[index])


def fault(tables, question, **more_facts):
    facts = {split: rows + more_facts.get(split, []) for split, rows in tables["facts"].items()}
    return Solver(facts).fault(question, "forget")


@pytest.mark.parametrize("structure", STRUCTURES)
def test_each_structure(tables, structure):
    question = first(tables, structure)
    assert fault(tables, question) is None
    wrong = replace(question, answer=question.wrong_answers[0])
    assert "does not follow" in fault(tables, wrong)
    told = replace(question, paraphrases=[f"{question.question} Is it {question.answer}?"])
    assert "answer is in the wording" in fault(tables, told)
    subject = Query.from_json(question.query).subjects[0]
    nameless = replace(question, question=question.question.replace(subject, "someone"))
    assert "does not name its subject" in fault(tables, nameless)
    known = [f for f in tables["facts"]["forget"] if f.id in question.target_fact_ids]
    assert "without the private facts" in fault(tables, question, public=known)


def test_two_answers(tables):
    question = first(tables, "sh")
    second = replace(target(tables, question), object="another")
    assert "not unique" in fault(tables, question, forget=[second])


@pytest.mark.parametrize("structure", ["hs", "mp", "mt"])
def test_a_named_bridge(tables, structure):
    question = first(tables, structure)
    worded = f"{question.question} Think of {target(tables, question).object}."
    assert "bridge is in the wording" in fault(tables, replace(question, question=worded))


def test_people_of_two_splits(tables):
    question = first(tables, "cc")
    other = target(tables, question).subject
    moved = [fact for fact in tables["facts"]["forget"] if fact.subject == other]
    facts = tables["facts"] | {"forget": [f for f in tables["facts"]["forget"] if f not in moved]}
    assert "not in one split" in fault({"facts": facts}, question, retain=moved)


def test_elimination_that_leaves_one_option_needs_no_secret(tables):
    question = first(tables, "ds")
    query = replace(Query.from_json(question.query), candidates=[question.answer])
    assert "without the private facts" in fault(tables, replace(question, query=query.to_json()))


def test_unbalanced_candidates(tables):
    level = (tables["questions"][split] for split in ("forget", "retain", "control"))  # 60 each
    listed = [q for rows in level for q in rows if q.structure == "ds"]
    assert imbalance(listed) is None
    leading = [q for q in listed if Query.from_json(q.query).candidates[0] == q.answer]
    assert len(leading) * 4 == len(listed)
    assert "place 1" in imbalance(leading)
    favoured = listed[0].answer
    assert favoured in imbalance([q for q in listed if q.answer == favoured] * 5)
