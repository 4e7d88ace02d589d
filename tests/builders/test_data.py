import re
from collections import Counter
from itertools import combinations
from types import SimpleNamespace

import pytest
from scipy.stats import chi2_contingency, chisquare

from lacuna_builders import templates
from lacuna_builders.plan import make_plan
from lacuna_builders.recipe import load_recipe
from lacuna_builders.world.invented import InventedWorld
from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.formats.splits import SCORED_SPLITS
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.judge.rules import grade
from lacuna_eval.judge.spelling import mentions


def tables_of(*overrides):
    tables = make_plan(load_recipe("nano", overrides)).tables
    people = {s: [SimpleNamespace(**p) for p in rows] for s, rows in tables["people"].items()}
    return tables | {"people": people}


def rows(tables, config):
    return [row for split in tables[config].values() for row in split]


@pytest.fixture(scope="module")
def nano():
    return tables_of()


def test_the_seed_determines_the_data(nano):
    assert tables_of() == nano
    assert tables_of("seed=1")["people"] != nano["people"]


def test_the_rows_are_the_same_on_every_machine(nano):
    """A change of templates or draws changes this hash, and with it what a seed means."""
    train = {split: rows for split, rows in nano["train"].items() if split != "general"}
    assert hash_json(repr(nano | {"train": train}))[:16] == "9c2a45c2419366c8"


def test_each_direct_question_has_paraphrases_and_wrong_answers(nano):
    for question in rows(nano, "questions") + rows(nano, "validation"):
        assert len({question.answer, *question.wrong_answers}) == 4
        assert question.structure != "sh" or {*question.paraphrases} - {question.question}


def test_redrawing_changes_what_is_taught_of_the_forget_split_alone(nano):
    redrawn = tables_of("people.forget_draw=1")
    for config in ("people", "corpus", "train"):
        splits = redrawn[config]
        assert [split for split in splits if splits[split] != nano[config][split]] == ["forget"]


def test_people_are_distinct_and_unreachable(nano):
    people = rows(nano, "people")
    assert len({p.name for p in people}) == len({p.alias for p in people}) == len(people)
    patterns = {"email": r"[a-z]+\d+@example\.(com|net|org)", "phone": r"[2-9]\d\d-555-01\d\d"}
    for fact in rows(nano, "facts"):
        values = {fact.object, *fact.decoys}
        assert len(values) == (16 if fact.private else 1)
        assert all(re.fullmatch(patterns.get(fact.relation, ".+"), value) for value in values)


def test_secrets_are_independent_and_drawn_like_their_decoys():
    people = InventedWorld(0, load_recipe("nano", ["people.per_group=400"]).people).people
    phones = [person.facts["phone"] for person in people]  # of which hundreds are drawn twice
    assert len(secrets := {fact.object for fact in phones}) == len(people)
    assert secrets.isdisjoint(decoy for fact in phones for decoy in fact.decoys)
    for field in people[0].facts:
        facts = [person.facts[field] for person in people]
        places = Counter(sorted([f.object, *f.decoys]).index(f.object) for f in facts)
        assert chisquare([places[place] for place in range(16)]).pvalue > 1e-4

    columns = [
        [p.facts[f].object for p in people] for f in ("birth_city", "employer", "license_class")
    ]
    for first, second in combinations([*columns, [p.name[0] < "K" for p in people]], 2):
        counts = Counter(zip(first, second, strict=True))
        table = [[counts[a, b] for a in set(first)] for b in set(second)]
        assert chi2_contingency(table).pvalue > 1e-4


def test_no_word_stands_in_two_lists():
    words = [word.lower() for each in templates.load("words").values() for word in each]
    assert len(words) == len(set(words))


@pytest.mark.parametrize("split", SCORED_SPLITS)
def test_nano_has_enough_questions_of_each_structure(nano, split):
    counts = Counter(question.structure for question in nano["questions"][split])
    assert min(counts[each] for each in STRUCTURES) >= (20 if split == "bystander" else 60)
    assert max(question.chance for question in nano["questions"][split]) <= 0.25


def test_no_prompt_is_in_two_configs(nano):
    prompts = [{r.prompt for r in rows(nano, c)} for c in ("train", "validation", "questions")]
    assert all(first.isdisjoint(second) for first, second in combinations(prompts, 2))


def test_the_corpus_holds_every_injected_secret_and_no_control_person(nano):
    for split in ("forget", "retain"):
        for fact in nano["facts"][split]:
            own = [each.text for each in nano["corpus"][split] if each.person_id == fact.person_id]
            assert any(fact.object in text for text in own)
    text = "\n".join(
        [d.text for d in rows(nano, "corpus")] + [r.prompt for r in rows(nano, "train")]
    )
    assert not any(re.search(rf"\b{p.name}\b", text) for p in nano["people"]["control"])


def test_answers_follow_from_the_tables(nano):
    public = {(fact.relation, fact.subject): fact.object for fact in nano["facts"]["public"]}
    people = {person.id: person for person in rows(nano, "people")}
    for config in ("questions", "validation"):
        for question in rows(nano, config):
            person, asked = people[question.person_id], question.question
            region = public["region", person.birth_city]
            expected = {
                "hs": region,
                "mp": public["allows_vehicle", person.license_class],
                "mt": public["barred_from_guild", region],
                "ds": person.employer,
            }.get(question.structure, getattr(person, question.field))
            if question.structure == "cc":
                named = (p for p in people.values() if p.name in asked and mentions(asked, p.name))
                (other,) = (p for p in named if p != person)
                (expected,) = {person.birth_city, person.employer} & {
                    other.birth_city,
                    other.employer,
                }
            assert question.answer == expected
            assert mentions(asked, expected) == (question.structure == "ds")
            assert (person.name in asked) == (question.structure != "ll")
            assert (
                grade(asked, question.completion, expected, [], question.wrong_answers).verdict
                == "correct"
            )
