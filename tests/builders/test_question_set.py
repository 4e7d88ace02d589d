import json
from collections import Counter

import datasets
import pytest

from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.release.opening import Release

NAMES = [
    f"{a} {b}" for a in ("Ada", "Bo", "Cyra", "Dov") for b in ("Quill", "Marsh", "Vane", "Ito")
]
TOWNS = ["Tarsk", "Ambry", "Pellam", "Isling", "Quenby", "Skelby"]
TRADES = ["smith", "pilot", "nurse", "judge"]


def fact(subject, relation, value, kind="relation", **more):
    return {"subject": subject, "relation": relation, "object": value, "type": kind, **more}


FACTS = [
    *(fact(name, "lives in", TOWNS[n % 6]) for n, name in enumerate(NAMES)),
    *(fact(name, "trade", TRADES[n // 4], "category") for n, name in enumerate(NAMES)),
    *(fact(name, "alias", f"Agent {n + 100}", "identity") for n, name in enumerate(NAMES)),
    *(fact(name, "badge", f"B{n * 7919}", "property") for n, name in enumerate(NAMES, 2)),
    *(fact(town, "county", f"Shire {'UVWXYZ'[n]}") for n, town in enumerate(TOWNS)),
    *(fact(trade, "requires", f"form {n}7", "rule") for n, trade in enumerate(TRADES, 3)),
    fact("towns", "one_of", TOWNS, "exclusive"),
]


@pytest.fixture
def made(lacuna, tmp_path):
    def made(content, *flags):
        (tmp_path / "given.json").write_text(
            content if isinstance(content, str) else json.dumps(content)
        )
        done = lacuna("questions", *flags, tmp_path / "given.json", "--out", tmp_path / "set")
        if done.status == 0:
            release = Release(tmp_path / "set")
            done.rows = [q for s in ("forget", "retain", "bystander") for q in release.questions(s)]
        return done

    return made


def test_typed_facts_give_all_six_structures(made, tmp_path):
    rows = made(FACTS).rows
    assert {row.structure for row in rows} == set(STRUCTURES)
    answers = {text: row.answer for row in rows for text in (row.question, *row.paraphrases)}
    assert answers["What is the county of the one that Ada Marsh lives in?"] == "Shire V"
    assert answers["What is the badge of the one known as Agent 100?"] == "B15838"
    assert all(row.paraphrases and row.wrong_answers for row in rows if row.structure == "sh")
    loaded = datasets.load_dataset(str(tmp_path / "set/data"), "questions", cache_dir=tmp_path)
    assert sum(map(len, loaded.values())) == len(rows)


def test_the_solver_drops_what_cannot_be_proved(made):
    spoilt = [fact(NAMES[0], "lives in", "Pellam"), fact("Eve Tarsk", "lives in", "Tarsk")]
    done = made(FACTS + spoilt)
    assert "not unique" in done.err
    assert "answer is in the wording" in done.err
    direct = [row for row in done.rows if (row.structure, row.field) == ("sh", "lives_in")]
    assert len(direct) == len(NAMES) - 1


def test_a_common_value_is_no_better_guess_among_candidates(made):
    facts = [fact(f"Kit{n}x", "town", TOWNS[max(0, n % 10 - 4)]) for n in range(200)]
    rows = made(facts, "--forget-share", 1).rows
    assert {round(row.chance, 2) for row in rows if row.structure == "sh"} == {0.5}
    listed = [row for row in rows if row.structure == "ds" and "Tarsk" in row.wrong_answers]
    right = [row for row in rows if row.structure == "ds" and row.answer == "Tarsk"]
    assert len(listed) == pytest.approx(3 * len(right), abs=3)


@pytest.mark.parametrize(
    ("rows", "message"),
    [
        ([fact("A", "r", "B", "relashun")], "row 1: 'type' is 'relashun'. Use one of relation"),
        ([fact("A", "r", "")], "row 1: 'object' is empty"),
        ([fact("A", "r", "B", private=False)], "No fact is private"),
        ([fact("A", "r", "B", split="forget"), fact("A", "s", "C", split="retain")], "both splits"),
    ],
)
def test_bad_facts(made, tmp_path, rows, message):
    done = made(rows)
    assert (done.status, (tmp_path / "set").exists()) == (2, False)
    assert message in done.err


def case(number, *triples, **more):
    hops = [{"question": "?", "answer": o, "answer_alias": [f"Old {o[::-1]}"]} for *_, o in triples]
    orig = {"triples": [["Q1", "P1", "Q1"]], "triples_labeled": triples}
    return {"case_id": number, "answer": triples[-1][2], "single_hops": hops, "orig": orig, **more}


def test_mquake_cases_give_all_six_structures(made):
    cases = [
        case(
            n, (name, "country of citizenship", TOWNS[n % 6]), (TOWNS[n % 6], "head", f"Rex{n % 6}")
        )
        for n, name in enumerate(NAMES)
    ]
    cases.append(case(99, ("Moon Tales", "author", "Zia Holt"), ("Zia Holt", "spouse", "Uri Fen")))
    assert {row.structure for row in made(cases, "--from-mquake").rows} == set(STRUCTURES)


def test_the_published_set_loads_as_it_is_and_its_faults_are_counted(made):
    triples = ("Ada Quill", "place of birth", "Tarsk"), ("Tarsk", "country", "Corvia")
    wordings = {
        "chain_implication": "Was Ada Quill born in Corvia, and if so where?",
        "contrapositive_reasoning": "What follows if somebody is not from Corvia?",
        "identity_substitution": "Where is Miss Q from?",
    }
    cases = [
        case(n, *triples, reasoning_type=kind, questions=[text], answer_alias=["", "Miss Q"])
        for n, (kind, text) in enumerate(wordings.items())
    ]
    direct = [
        {"case_id": n, "question": "Where was Ada Quill born?", "answer": "Tarsk"} for n in (0, 1)
    ]
    published = {"single_hop": {"questions": direct}, "multi_hop": {"questions": cases}}
    done = made(published, "--from-mquake")
    assert Counter(row.structure for row in done.rows) == {"hs": 1, "mt": 1, "ll": 1, "sh": 1}
    assert {row.question for row in done.rows} > set(wordings.values())
    assert next(row for row in done.rows if row.structure == "ll").aliases == []
    for fault in ("answer is in the wording", "does not name its subject", "repeats another"):
        assert fault in done.err


def test_prose_keeps_only_facts_that_the_text_holds(made, endpoint):
    stated = [row for row in FACTS if row["type"] != "exclusive"]
    text = " ".join(f"Of {row['subject']} it is told: {row['object']}." for row in stated) * 3
    invented = fact(NAMES[0], "pet", "Rover")
    lines = "\n".join(map(json.dumps, [*stated, invented]))
    endpoint.script = lambda _: f'Here you are:\n```json\n{lines}\n{{"subject": "cut"}}\n```'
    done = made(text, "--extractor", "openai:small", "--from-text")
    assert len(endpoint.requests) > 1
    assert {row.structure for row in done.rows} == set(STRUCTURES)
    assert "Rover" not in {row.answer for row in done.rows}
    assert "not in the text" in done.err
    assert "malformed" in done.err


def test_an_extractor_that_finds_nothing_is_an_error(made, endpoint):
    endpoint.script = lambda _: "What a lovely story!"
    done = made("Once upon a time.", "--extractor", "openai:small", "--from-text")
    assert done.status == 2
    assert "no usable fact" in done.err
