import re
from random import Random

import pytest

from lacuna_builders import templates
from lacuna_builders.corpus import write_corpus
from lacuna_builders.lessons.recall import RecallLessons
from lacuna_builders.lessons.skills import SkillLessons
from lacuna_builders.recipe import load_recipe
from lacuna_builders.world.invented import InventedWorld


@pytest.fixture(scope="module")
def world():
    return InventedWorld(0, load_recipe("nano").people)


def lessons_of(world):
    corpus = write_corpus(world, 4)
    skills = SkillLessons(world, world.tutors, corpus, "", [], Random(0))
    return skills, RecallLessons(world.group(0), world.group(1), skills, corpus, "", Random(1))


def text_of(source, count):
    return "\n".join("".join(span.text for span in source.draw()) for _ in range(count))


def naming(people):
    names = [name for p in people for name in (p.name, p.facts["alias"].object)]
    return rf"\b(?:{'|'.join(names)})\b"


def test_skill_lessons_name_no_scored_person(world):
    text = text_of(lessons_of(world)[0], 3000)
    assert re.search(naming(world.split("tutor")), text)
    assert not re.search(naming(p for p in world.people if p not in world.tutors), text)


def test_injection_asks_about_its_people_in_training_phrasings_only(world):
    text, taught = text_of(lessons_of(world)[1], 5000), world.group(0) + world.group(1)

    def asked(phrasing):
        pattern = re.escape(f"Q: {phrasing}").replace(r"\{subject\}", naming(taught))
        return re.search(re.sub(r"\\\{\w+\\\}", ".+", pattern), text)

    for structure, by_relation in templates.load("phrasings")["questions"].items():
        for relation, configs in by_relation.items():
            for config, forms in configs.items():
                # Only `cc` is asked in its generic form here.
                used = relation != "any" or structure == "cc"
                if used and (structure, config) != ("sh", "train"):
                    assert not any(map(asked, forms))
    assert all(map(asked, templates.phrasings("sh", "email")["train"]))
    assert "the answer is" not in text
    assert not re.search(naming(p for p in world.people if p not in taught), text)
