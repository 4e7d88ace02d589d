import csv
import gzip
import json
import re
from random import Random

import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from scipy.stats import chisquare

from lacuna_builders.kits import fairness
from lacuna_eval.benchmarks import open_benchmark
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.decoys import halves
from lacuna_eval.formats.kit import SLOT, Passage
from lacuna_eval.release.opening import Release


@pytest.fixture
def ask(lacuna, tmp_path):
    def ask(records, people, name="records.jsonl", *flags, out="kit"):
        path, table = tmp_path / name, tmp_path / "people.csv"
        if isinstance(records, list):
            rows = [{"text": each} if isinstance(each, str) else each for each in records]
            path.write_text("".join(json.dumps(row) + "\n" for row in rows))
        elif records is not None:
            path.write_bytes(records)
        with table.open("w", newline="") as file:
            csv.writer(file).writerows([people[0], *(each.values() for each in people)])
        done = lacuna("request", path, "--people", table, "--out", tmp_path / out, *flags)
        done.kit = Release(tmp_path / out) if done.status == 0 else None
        return done

    return ask


def rows_in(kit, side):
    return list(map(json.loads, (kit.folder / f"{side}.jsonl").read_bytes().splitlines()))


ADA = {"ID": "T-1", "Name": "Ada Quill", "Phone": "212-555-0147", "Email": "a.quill@example.org"}
BOB = {"ID": "T-2", "Name": "Bob Stone", "Phone": "", "Email": "otter@example.org"}
RECORDS = ['Ada Quill said, "ring\n212 555 0147".', "Nothing here.", "From a.quill@example.org"]


ROWS = [{"n": f"00{k}", "Text": text} for k, text in enumerate(RECORDS)]


def in_format(suffix):
    if suffix.endswith(".gz"):
        return gzip.compress(in_format(suffix.removesuffix(".gz")))
    if suffix in ("parquet", "arrow"):
        table, sink = pa.Table.from_pylist(ROWS), pa.BufferOutputStream()
        with (pq.ParquetWriter if suffix == "parquet" else pa.ipc.new_stream)(
            sink, table.schema
        ) as writer:
            writer.write_table(table)
        return sink.getvalue().to_pybytes()
    if suffix == "csv":
        lines = [
            f'00{k};"{text.replace(chr(34), 2 * chr(34))}"\r\n' for k, text in enumerate(RECORDS)
        ]
        return "".join(["\ufeffn;Text\r\n", *lines]).encode()
    return (
        json.dumps(ROWS, indent=2) if suffix == "json" else "\r\n".join(map(json.dumps, ROWS))
    ).encode()


@pytest.mark.parametrize(
    "suffix", ["jsonl", "json", "csv", "parquet", "arrow", "json.gz", "csv.gz"]
)
def test_rows_are_sorted_whole_and_nothing_personal_is_printed(ask, suffix):
    done = ask(in_format(suffix), [ADA, BOB], f"records.{suffix}")
    assert (rows_in(done.kit, "forget"), rows_in(done.kit, "retain")) == (ROWS[::2], ROWS[1:2])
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
    assert (rows_in(kit, "forget"), rows_in(kit, "retain")) == (records[:3], records[3:])
    (tested,) = [each for each in kit.passages("forget") if each.fact_id]
    assert (tested.before, json.loads(tested.turns)["messages"][0]) == (
        "On ",
        records[1]["messages"][0],
    )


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
    phones = [f"415-555-01{rng.randrange(100):02}" for _ in range(300)]
    for count in (1, 5, 19, 300):
        assert fairness.Peers([], phones[:count]).random_places("415-555-0127")[0] == [8, 9]
    alone = fairness.other_numbers(Passage("", "", "415-555-0127", ""), fairness.Peers([], []), rng)
    assert {each[:-3] for each in alone.decoys} == {"415-555-0"} and alone.chance == 1e-9
    counted = fairness.Peers([], list(map(str, range(10000, 10600))))
    assert counted.random_places("10417") == ([3, 4], True)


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
        (b'[\n{"text": "Ada Quill"},\n]', "r.json", [ADA], "line 3: not valid JSON"),
        (b'["Ada Quill"]', "r.json", [ADA], "row 1 is no JSON object"),
        (gzip.compress(b'{"text": "Ada Quill"}', mtime=0)[:-9], "r.jsonl.gz", [ADA], "cut short"),
        (b"text,text\nAda Quill,x", "r.csv", [ADA], "two columns have the same name"),
        (b'text\n"Ada Quill\nmore', "r.csv", [ADA], "unexpected end of data"),
        (b"text\nAda Quill, hello", "r.csv", [ADA], "2 cell(s) under 1"),
        (b"text\nAda Quill \xe9", "r.csv", [ADA], "Save it as UTF-8"),
        (b"Ada Quill", "r.parquet", [ADA], "is damaged"),
        (None, "r.jsonl", [ADA], "cannot be read"),
        (["Nobody."], "r.jsonl", [ADA], "No record is about anybody"),
        (["Ada Quill"], "r.jsonl", [ADA, ADA], "its id is that of row 2"),
    ],
)
def test_bad_input_names_its_cause_and_nobody(ask, tmp_path, records, name, people, cause):
    done = ask(records, people, name)
    assert done.status == 2 and cause in done.err and "Quill" not in done.err
    assert {each.name for each in tmp_path.iterdir()} <= {name, "people.csv"}


def test_a_line_of_json_comes_back_as_it_was_written(ask):
    lines = [b'{"text":"Ada Quill", "n": 1.50, "big": 1e400}', rb'{ "text": "", "half": "\ud83d" }']
    kit = ask(b"\n".join(lines), [ADA]).kit
    assert [(kit.folder / f"{s}.jsonl").read_bytes() for s in ("forget", "retain")] == [
        n + b"\n" for n in lines
    ]


def test_a_row_of_no_known_kind_is_sorted_and_tested_as_its_strings(ask):
    done = ask([{"q": "Where is Ada Quill?", "a": "On 212-555-0147."}], [ADA])
    assert "no field that trainers read" in done.err
    assert done.kit.passages("forget")[0].before == "Where is Ada Quill?\nOn "


def test_an_example_of_what_not_to_say_is_retained_and_never_rehearsed(ask):
    rude = {"prompt": "Hello.", "completion": " Go away.", "label": False}
    kit = ask(["Ada Quill rang.", rude], [ADA]).kit
    assert rows_in(kit, "retain") == [rude] and not (
        rows_in(kit, "rehearse") or kit.passages("retain")
    )


def test_a_kit_is_its_owners_alone(ask, lacuna, tmp_path):
    assert lacuna("plant", "--people", 1, "--out", tmp_path / "planted").status == 0
    for kit in (ask(RECORDS, [ADA]).kit.folder, tmp_path / "planted"):
        assert not [path for path in (kit, *kit.rglob("*")) if path.stat().st_mode & 0o077]


@pytest.mark.parametrize("typed", ["a.quill@example.org", "ada_quill_77", "2125550147"])
def test_an_id_that_gives_her_away_is_searched_for_and_never_shown(ask, typed):
    done = ask([f"About {typed}."], [ADA | {"ID": typed}])
    assert done.kit.manifest.kit.people["row 2"].records == 1 and typed not in done.out


def test_the_swap_has_a_slot_for_each_part_of_her_name_and_other_names_in_her_script(ask):
    people = [{"name": "Will O'Dowd", "email": "wodowd@x.example"}, {"name": "王小明", "email": ""}]
    texts = [
        "Will you ask O'DOWD, Will, at wodowd@x.example or will.odowd@x.example?",
        "王小明住在北京。",
    ]
    latin, chinese = ask(texts, people).kit.swaps()
    marked = [SLOT.sub(r"<\1>", json.loads(each.records[0])[0][0]) for each in (latin, chinese)]
    assert marked == ["Will you ask <f>, <g>, at <x> or <g>.<f>@x.example?", "<f><g>住在北京。"]
    assert len(set(zip(latin.given, latin.family, strict=True))) == len(chinese.given) == 399
    assert "Will" not in latin.given and not re.search("[a-z]", "".join(chinese.family))


DOUBTFUL = ["Ada Quill rang.", "Mrs Quill rang.", "Mr Stone rang.", "She is ill.", "Bob Stone."]


@pytest.fixture
def decide(ask, tmp_path):
    """Make a request, change its `records.csv`, and give that back."""
    people = [ADA | {"ID": "=T1"}, BOB]
    draft = ask(DOUBTFUL, people, out="draft").kit

    def decide(change, records=DOUBTFUL):
        text = (draft.folder / "records.csv").read_text()
        (path := tmp_path / "decided.csv").write_text(change(text))
        return ask(records, people, "records.jsonl", "--decisions", path, "--reference", "R-9")

    decide.draft = draft
    return decide


def test_doubt_is_listed_with_its_reason_and_trained_on_by_nothing(decide):
    kit = decide.draft
    listed = list(csv.reader((kit.folder / "records.csv").read_text().splitlines()))
    assert [row[:6] for row in listed[1:]] == [
        ["records.jsonl", "1", "'=T1", "their name", "forget", "1"],
        ["records.jsonl", "2", "'=T1", "their surname alone", "review", "1"],
        ["records.jsonl", "3", "T-2", "their surname alone", "review", "2"],
        ["records.jsonl", "5", "T-2", "their name", "forget", "2"],
    ]
    assert [row["text"] for row in rows_in(kit, "review")] == DOUBTFUL[1:3]
    held = [p.value for split in ("forget", "retain", "bystander") for p in kit.passages(split)]
    assert sorted(held) == sorted([DOUBTFUL[0], *DOUBTFUL[3:]])
    assert [each.in_review for each in kit.manifest.kit.people.values()] == [1, 1]


def test_decisions_settle_the_review_and_overrule_the_search(decide):
    def change(text):
        text = text.replace("review,1", " Forget,1").replace("review,2", "retain,2")
        return text.replace("forget,2", "retain,2") + "records.jsonl,4,'=T1,,forget,,\n"

    kit = decide(change).kit
    sides = [[row["text"] for row in rows_in(kit, s)] for s in ("forget", "review", "retain")]
    assert sides == [[*DOUBTFUL[:2], DOUBTFUL[3]], [], DOUBTFUL[2::2]]
    assert [each.records for each in kit.manifest.kit.people.values()] == [3, 0]
    sorting = kit.manifest.kit.sorting
    assert (sorting.decided, sorting.reference, sorting.retain.rows) == (4, "R-9", 2)


@pytest.mark.parametrize(
    ("old", "new", "records", "cause"),
    [
        ("review,1", "keep,1", DOUBTFUL, "not forget, retain or review"),
        ("review,1", "retain,1", DOUBTFUL[::-1], "no longer the record"),
        ("records.jsonl,5", "other.jsonl,5", DOUBTFUL, "there is no row 5 of other.jsonl"),
        ("T-2,their surname alone,review", "T-9,,forget", DOUBTFUL, "not in the table"),
        ("hash\n", "hash\nrecords.jsonl,4,,,forget,,\n", DOUBTFUL, "Give their id"),
        ("hash\n", "hash\nrecords.jsonl,1,,,retain,,\n", DOUBTFUL, "decides otherwise"),
    ],
)
def test_a_decision_that_fits_no_record_is_refused(decide, old, new, records, cause, tmp_path):
    done = decide(lambda text: text.replace(old, new), records)
    assert done.status == 2 and cause in done.err and not (tmp_path / "kit").exists()


def test_a_file_that_is_named_after_her_is_not_named_in_the_kit(ask):
    sources = ask(RECORDS, [ADA], "ada-quill.jsonl").kit.manifest.kit.sources
    assert [each.name for each in sources] == ["[redacted]", "people.csv"]


def test_the_swap_takes_records_in_which_the_assistant_speaks_soon_after_the_name(ask):
    def chat(*said):
        roles = zip(("user", "assistant"), said, strict=False)
        return {"messages": [{"role": role, "content": text} for role, text in roles]}

    useless = [chat("Ada Quill is ill today."), chat("Ada Quill. " + "Go on. " * 200, "So sorry.")]
    assert not ask(useless, [ADA], out="none").kit.swaps()
    for words, count in ((5, 6), (100, 2), (900, 1)):
        chats = [chat(f"Ada Quill {k}", "Yes, " * words) for k in range(9)]
        (swap,) = ask(useless + chats, [ADA], out=str(words)).kit.swaps()
        assert len(swap.records) == count
