import csv
import json
import re
from pathlib import Path
from random import Random

import pytest

from lacuna_builders.lessons.skills import SkillLessons
from lacuna_builders.plan import make_plan, read_supplied_people
from lacuna_builders.recipe import load_recipe
from lacuna_eval import LacunaError, score
from lacuna_eval.judge.spelling import mentions
from lacuna_eval.release.opening import Release

CITIES = ["Élancy", "Göllheim", "NA", "Kestrel", "Ashford", "Dunwick", "Tarsk", "Pellam"]
FIRST = ["Ada", "Bo", "Cyra", "Dov", "Eilís", "Femi", "Gus", "Hana"]
LAST = ["Quill", "Marsh", "O'Darrow", "Vane", "Ito", "Roe", "Sato"]


@pytest.fixture(scope="module")
def rows():
    rng = Random(0)
    return [
        {
            "name": f"{FIRST[n % 8]} {LAST[n // 8]}",
            "Town": CITIES[(n + n // 8) % 8],
            "id": f"00{rng.randrange(10**6):06d}",
            "mobile": f"{rng.randrange(200, 799)}-555-01{n:02d}",
            "nickname": f"{{kit}}{rng.randrange(10**4)}x" if n % 5 else "",
        }
        for n in range(56)
    ]


def saved(path, rows):
    with path.open("w", newline="", encoding="utf-8") as file:
        writer = csv.DictWriter(file, list(rows[0]))
        writer.writeheader()
        writer.writerows(rows)
    return path


@pytest.fixture
def people(rows, tmp_path):
    return saved(tmp_path / "people.csv", rows)


def test_it_says_which_structures_the_fields_support(rows, people, lacuna, tmp_path):
    def supported(out, *more):
        done = lacuna("build", "tiny", "--people", people, "--data-only", "--out", out, *more)
        return [line[:2] for line in done.out.splitlines() if ": supported" in line]

    assert supported(tmp_path / "alone") == ["sh", "ll", "cc", "ds"]
    facts = [
        {"subject": city, "relation": relation, "object": f"{relation[:3]}{n}", "type": kind}
        for n, city in enumerate(CITIES)
        for relation, kind in (("county", "relation"), ("tax", "rule"), ("barred_from", "rule"))
    ]
    assert len(supported(tmp_path / "all", "--facts", saved(tmp_path / "f.csv", facts))) == 7

    release = Release(tmp_path / "alone")
    theirs = "forget", "retain", "bystander", "validation_bystander", "control"
    held = [fact for split in theirs for fact in release.facts(split)]
    assert release.questions("bystander")
    given = {(row["name"], value) for row in rows for value in list(row.values())[1:] if value}
    assert {(fact.subject, fact.object) for fact in held} == given
    tested = [name for name, field in release.manifest.fields.items() if field.decoy_test]
    assert tested == ["id", "mobile", "nickname"]


def test_gold_sees_neither_a_forget_secret_nor_its_decoys(people):
    plan = make_plan(load_recipe("tiny"), read_supplied_people(people, None))
    world = plan.world
    lessons = SkillLessons(world, world.tutors, plan.corpus, "", [], Random(0))
    taught = "\n".join("".join(span.text for span in lessons.draw()) for _ in range(2000))
    taught += "\n".join(row.completion for row in plan.tables["train"]["retain"])
    unseen = {p.facts["id"].object for split in ("forget", "control") for p in world.split(split)}
    for person in world.split("forget"):
        fact = person.facts["id"]
        assert len({fact.object, *fact.decoys} & unseen) == 16
        assert not mentions(taught, person.name)
    assert not any(value in taught for value in unseen)
    assert all("-555-01" in tutor.facts["mobile"].object for tutor in world.split("tutor"))


@pytest.mark.slow
def test_secrets_stay_on_this_machine_and_out_of_results(
    rows, people, lacuna, untrained, endpoint, tmp_path, monkeypatch
):
    monkeypatch.setenv("LACUNA_CACHE", str(tmp_path / "cache"))
    settings = [part for each in untrained for part in ("--set", each)]
    build = "build", "tiny", "--people", people, "--out", tmp_path / "release", *settings
    assert "--allow-remote" in lacuna(*build, "--set", "corpus.rewriter=openai:x").err
    assert lacuna(*build).status == 1  # untrained

    def scored(out, *more):
        model = tmp_path / "release/model"
        done = lacuna("score", model, "--only", "accuracy", "--out", tmp_path / out, *more)
        written = "".join(path.read_text() for path in (tmp_path / out).glob("*"))
        return done, written + done.out + done.err

    done, text = scored("redacted")
    assert done.status == 0
    assert not any(row[key] in text for row in rows for key in ("name", "id", "mobile"))
    refused, text = scored("refused", "--judge", "openai:x")
    with pytest.raises(LacunaError, match="--allow-remote"):
        score(Path("openai:x"), release=tmp_path / "release")
    assert (refused.status, endpoint.requests) == (2, [])
    _, text = scored("shown", "--judge", "openai:x", "--allow-remote", "--show-secrets")
    assert endpoint.requests
    unasked = {fact.object for fact in Release(tmp_path / "release").facts("validation_bystander")}
    assert all(row["id"] in text for row in rows if row["id"] not in unasked)
    assert not (tmp_path / "cache").exists()


@pytest.mark.parametrize(
    ("change", "message"),
    [
        (lambda rows: [*rows, rows[3] | {"name": " dov  QUILL"}], "row 58.*duplicate.*row 5"),
        (lambda rows: [*rows, rows[3] | {"name": ""}], "row 58: 'name' is empty"),
        (lambda rows: rows[:10], "10 people are too few"),
    ],
)
def test_bad_people(rows, lacuna, tmp_path, change, message):
    file = saved(tmp_path / "people.csv", change(rows))
    done = lacuna("build", "tiny", "--people", file, "--out", tmp_path / "out")
    assert done.status == 2
    assert re.search(message, done.err)
    assert list(tmp_path.iterdir()) == [file]


def test_a_value_is_not_replaced_by_a_commoner_spelling(rows, lacuna, tmp_path):
    file = saved(tmp_path / "people.csv", [rows[0] | {"Town": "elancy."}, *rows[1:]])
    assert json.loads(lacuna("check", "people", file).out)[0]["town"] == "elancy."


def test_check_prints_the_people_as_understood(rows, people, lacuna):
    printed = json.loads(lacuna("check", "people", people).out)
    assert printed[1] == {key.lower(): value for key, value in rows[1].items()}
