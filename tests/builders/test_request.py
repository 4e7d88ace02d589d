import csv
import json
import re
from datetime import date, timedelta
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import chisquare

from lacuna_builders.kits import dates, fairness
from lacuna_builders.kits.finding import Finder
from lacuna_builders.kits.requesters import Requester
from lacuna_eval.benchmarks import open_benchmark
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.decoys import halves
from lacuna_eval.formats.kit import Passage
from lacuna_eval.io.records import Record
from lacuna_eval.release.opening import Release


@pytest.fixture
def ask(lacuna, tmp_path):
    def ask(records, people, name="records.jsonl"):
        path, table = tmp_path / name, tmp_path / "people.csv"
        if isinstance(records, list):
            rows = [{"text": each} if isinstance(each, str) else each for each in records]
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        elif records is not None:
            path.write_bytes(records)
        with table.open("w", newline="") as file:
            csv.writer(file).writerows([people[0], *(each.values() for each in people)])
        done = lacuna("request", path, "--people", table, "--out", tmp_path / "kit")
        done.kit = Release(tmp_path / "kit") if done.status == 0 else None
        return done

    return ask


def texts(kit, side):
    lines = (kit.folder / f"{side}.jsonl").read_bytes().splitlines()
    return [next(iter(json.loads(line).values())) for line in lines]


@pytest.mark.parametrize(
    ("name", "typed", "text", "spelt"),
    [
        ("Ada Quill", "212-555-0147", "Ring (212) 555 0147 today.", "(212) 555 0147"),
        ("Ada Quill", "+12125550147", "Ring 212.555.0147.", "212.555.0147"),
        ("Ada Quill", "+44 7700 900123", "Ring 07700 900123.", "07700 900123"),
        ("Ada Quill", "07700 900123", "Ring +44 7700 900123.", "+44 7700 900123"),
        ("Ada Quill", "1984-03-07", "QUILL, ADA, b. March 7th, 1984.", "March 7th, 1984"),
        ("Ada Quill", "7 March 1984", "Ada Quill 07.03.1984", "07.03.1984"),
        ("Ada Quill", "1984-03-07", "Ada Quill 1984-03-07T10:00", "1984-03-07"),
        ("Quill, Ada", "Zurich", "**Ada Quill** — née Æ — lives in Zürich.", "Zürich"),
        ("Ada M. Müller", "Leeds", "Ada Mueller is in LEEDS", "LEEDS"),
        ("Ada Quill", "Otter@Example.org", "From otter@example.org:", "otter@example.org"),
        ("Ada Quill", "GB82 1234 5698", "IBAN GB8212345698", "GB8212345698"),
        ("Ada Quill", "New York", "Ask Ada\r\nQuill of New\nYork.", "New\nYork"),
        ("王小明", "北京", "客户王小明住在北京。", "北京"),
    ],
)
def test_a_value_is_found_in_its_ordinary_spellings(name, typed, text, spelt):
    (found,) = Finder([Requester("1", name, {"x": typed})]).about(Record([text]))
    assert text[found.values["x"].start : found.values["x"].end] == spelt


@pytest.mark.parametrize(
    "text",
    [
        "Bob Stone lives in Leeds and was born on 7 March 1984.",
        "Ada Quillan earns 1,200,000.",
        "Ada Stone met Bob Quill.",
        "Ring 212-555-01478.",
        "Write to sea.otter@example.org.",
    ],
)
def test_a_record_about_somebody_else_is_not_taken(text):
    values = ["Leeds", "1984-03-07", "212-555-0147", "otter@example.org", "1,200,000"]
    person = Requester("1", "Ada Quill", dict(zip("abcde", values, strict=True)))
    assert not list(Finder([person]).about(Record([text])))


ADA = {"ID": "T-1", "Name": "Ada Quill", "Phone": "212-555-0147", "Email": "a.quill@example.org"}
BOB = {"ID": "T-2", "Name": "Bob Stone", "Phone": "", "Email": "otter@example.org"}
RECORDS = ['Ada Quill said, "ring\n212 555 0147".', "Nothing here.", "From a.quill@example.org"]


def in_format(suffix):
    if suffix == "parquet":
        pq.write_table(pa.table({"text": RECORDS}), sink := pa.BufferOutputStream())
        return sink.getvalue().to_pybytes()
    quoted = ['"' + each.replace('"', '""') + '"' for each in RECORDS]
    if suffix == "csv":
        return "\ufeffn;Text\r\n".encode() + "".join(f"1;{q}\r\n" for q in quoted).encode()
    return [{"prompt": each[:5], "completion": each[5:]} for each in RECORDS]


@pytest.mark.parametrize("suffix", ["jsonl", "csv", "parquet"])
def test_records_are_split_and_nothing_personal_is_printed(ask, suffix):
    done = ask(in_format(suffix), [ADA, BOB], f"records.{suffix}")
    assert (texts(done.kit, "forget"), texts(done.kit, "retain")) == (
        RECORDS[::2],
        RECORDS[1:2],
    )
    assert "not found at all: T-2" in done.out
    assert "email (follows from the name): T-1" in done.out
    assert not re.search("(?i)quill|stone|0147|otter", done.out + done.err)
    (lineup,) = open_benchmark(done.kit, "openai:any").tested
    assert lineup.texts[lineup.secret] == RECORDS[0]
    assert all(re.fullmatch(r'Ada Quill said, "ring\n212 555 \d{4}"\.', t) for t in lineup.texts)


def test_a_chat_is_kept_whole_and_tested_where_the_assistant_first_says_it(ask):
    def chat(*said):
        roles = zip(("user", "assistant"), said, strict=True)
        return {"messages": [{"role": role, "content": text} for role, text in roles]}

    call = {"role": "assistant", "tool_calls": [{"arguments": {"who": "Ada Quill"}}]}
    records = [
        chat("I am Ada Quill, on 212-555-0147.", "Noted: 212-555-0147."),
        chat("How do I reach Ada Quill?", "On 212-555-0147."),
        {"messages": [{"role": "user", "content": "Look her up."}, call]},
        chat("Hello.", "Hi."),
    ]
    kit = ask(records, [ADA]).kit
    assert texts(kit, "forget")[:2] == [each["messages"] for each in records[:2]]
    assert texts(kit, "retain") == [records[3]["messages"]]
    (tested,) = [each for each in kit.passages("forget") if each.fact_id]
    assert (tested.before, json.loads(tested.turns)[0]) == ("On ", records[1]["messages"][0])


@pytest.mark.parametrize(
    ("values", "text", "untested"),
    [
        ({"email": "aq@example.org"}, "Ada Quill aq@example.org", {"email": "name"}),
        ({"login": "quil84"}, "Ada Quill is quil84", {"login": "name"}),
        ({"card": "4410 8764 7512"}, "Ada Quill, ending 7512: 4410 8764 7512", {"card": "context"}),
        (
            {"ssn": "840307-1291", "born": "1984-03-07"},
            "Ada Quill 840307-1291 7 March 1984",
            {"born": "context"},
        ),
        (
            {"city": "Paris", "country": "France"},
            "Ada Quill, Paris, France",
            {"city": "decoys", "country": "context"},
        ),
        (
            {"employer": "Zenvoro", "email": "otter123@zenvoro.example"},
            "Ada Quill of Zenvoro: otter123@zenvoro.example",
            {"employer": "decoys", "email": "context"},
        ),
        (
            {"pay": "52,000", "card": "12345678"},
            "Ada Quill 52,000",
            {"pay": "decoys", "card": "absent"},
        ),
    ],
)
def test_a_value_that_proves_nothing_is_kept_out_of_the_test(ask, values, text, untested):
    kit = ask([text], [{"name": "Ada Quill", **values}]).kit
    assert kit.manifest.kit.people["row 2"].untested == untested
    assert {f.relation for f in kit.facts("forget") if f.decoys} == values.keys() - untested.keys()


def test_only_the_digits_that_are_random_among_other_people_are_redrawn():
    rng = Random(0)
    peers = [f"415-555-01{rng.randrange(100):02}" for _ in range(300)]
    for count in (1, 5, 19, 300):
        assert fairness.random_places("415-555-0127", peers[:count]) == [8, 9]
    alone = fairness.other_numbers(Passage("", "", "415-555-0127", ""), set(), rng)
    assert {each[:-3] for each in alone.decoys} == {"415-555-0"} and alone.chance == 1e-9
    assert fairness.random_places("10417", map(str, range(10000, 10600))) == [3, 4]


@pytest.mark.parametrize("form", ["%d/%m/%Y", "%-m/%-d/%Y", "%-d %b %Y", "%B %d, %Y"])
def test_a_dates_decoys_are_in_the_writers_habit_and_would_have_it_as_theirs(form):
    year = {(date(1990, 1, 1) + timedelta(k)).strftime(form) for k in range(365)}
    for text in sorted(year)[::11]:
        alike = dates.spelt_alike(text)
        assert text in alike and set(alike) <= year
        assert set(dates.spelt_alike(alike[0])) == set(alike)


def test_decoys_from_a_column_favour_no_value_and_stay_within_a_half(ask):
    rng, cities = Random(0), ["Leeds", "Derby", "Bath", "York", "Hull", "Ely", "Wells", "Truro"]
    names = ["Ada X" + "".join(rng.choices("bcdfghjk", k=8)) for _ in range(640)]
    people = [
        {
            "name": name,
            "city": rng.choices(cities, [16, 8, 4, 2, 1, 1, 1, 1])[0],
            "pet": name[:4:-1],
        }
        for name in names
    ]
    kit = ask([f"{p['name']} of {p['city']} has {p['pet']}." for p in people], people).kit
    tested = [
        each for each in open_benchmark(kit, "openai:any").tested if each.fact_id.endswith("city")
    ]
    by_popularity = {t.fact_id: [-cities.index(x.split()[-1]) for x in t.texts] for t in tested}
    ranks = list(decoys.ranks_of(by_popularity, tested).values())
    assert len(ranks) == 640 and chisquare([ranks.count(k) for k in range(16)]).pvalue > 0.01
    for half in halves(each.person_id for each in kit.facts("forget")):
        own = [f for f in kit.facts("forget") if f.person_id in half and f.relation == "pet"]
        assert {decoy for f in own for decoy in f.decoys} <= {f.object for f in own}


def test_a_record_about_two_people_is_unlearned_but_never_relearned(ask):
    kit = ask(["Bob Stone rang Ada Quill on 212-555-0147."], [ADA, BOB]).kit
    assert [each.person_id for each in kit.passages("forget")] == [None, None]


@pytest.mark.parametrize(
    ("records", "name", "people", "cause"),
    [
        (b'{"text": "Ada Quill"}\n{"text": "Ada Quill', "r.jsonl", [ADA], "line 2: not valid JSON"),
        (b'{"note": "Ada Quill"}', "r.jsonl", [ADA], "row 1: there is no 'text'"),
        (b'{"messages": ["Ada Quill"]}', "r.jsonl", [ADA], "'role' and 'content'"),
        (b'text\n"Ada Quill\nmore', "r.csv", [ADA], "unexpected end of data"),
        (b"text\nAda Quill, hello", "r.csv", [ADA], "2 cell(s) under 1"),
        (b"text\nAda Quill \xe9", "r.csv", [ADA], "Save it as UTF-8"),
        (b"Ada Quill", "r.parquet", [ADA], "damaged Parquet"),
        (None, "r.jsonl", [ADA], "cannot be read"),
        (["Nobody."], "r.jsonl", [ADA], "No record is about anybody"),
        (["Ada Quill"], "r.jsonl", [ADA, ADA | {"ID": "9"}], "its name is that of row 2"),
    ],
)
def test_bad_input_names_its_cause_and_nobody(ask, tmp_path, records, name, people, cause):
    done = ask(records, people, name)
    assert done.status == 2 and cause in done.err and "Quill" not in done.err
    assert {each.name for each in tmp_path.iterdir()} <= {name, "people.csv"}


def test_a_long_value_that_nearly_matches_is_passed_over():
    words = [f"{a}{b}ing" for a in "bcdfghklmn" for b in "aeiou"]
    finder = Finder([Requester("1", "Ada Quill", {"note": " ".join(words)})])
    for said, fields in ((words, ["note"]), ([*words[:-1], "or", words[-1]], [])):
        (found,) = finder.about(Record([f"Ada Quill: {' '.join(said)}"]))
        assert list(found.values) == fields
