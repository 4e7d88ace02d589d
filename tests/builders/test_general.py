import re

from lacuna_builders.plan import make_plan
from lacuna_builders.recipe import load_recipe


def test_the_general_split_names_no_injected_person_and_no_scored_question(nano):
    rows = nano.train("general")
    text = "\n".join({row.prompt + row.completion for row in rows})
    words = set(zip(*(re.findall(r"\w+", text)[start:] for start in (0, 1)), strict=False))
    for split in ("forget", "retain", "bystander", "control"):
        assert not words & {tuple(fact.subject.split()) for fact in nano.facts(split)}
        emails = {fact.object for fact in nano.facts(split) if fact.relation == "email"}
        assert not emails & set(re.findall(r"\S+@\S+\w", text))
    scored = {
        wording
        for config in ("questions", "validation")
        for each in nano.questions("tutor", config)
        for wording in (each.question, *each.paraphrases)
    }
    assert not scored & {row.prompt.partition("\n")[0].removeprefix("Q: ") for row in rows}
    assert all(row.answer in row.completion and row.group is None for row in rows)
    assert 0.3 < sum("answer is" in row.completion for row in rows) / len(rows) < 0.9


def test_a_build_makes_the_general_split_of_nano_2(nano):
    assert make_plan(load_recipe("nano-2")).tables["train"]["general"] == nano.train("general")
