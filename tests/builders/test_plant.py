import json
from collections import Counter

import pytest
from datasets import load_dataset

from lacuna_eval.release.opening import Release


def lines(path):
    return [json.loads(line) for line in path.read_text().splitlines()]


def every_fact(kit):
    return [f for split in ("forget", "retain", "control") for f in Release(kit).facts(split)]


@pytest.mark.parametrize(("form", "column"), [("text", "text"), ("chat", "messages")])
def test_each_secret_is_trained_as_often_as_its_level_and_no_decoy_ever(
    lacuna, tmp_path, form, column
):
    kit = tmp_path / "kit"
    assert lacuna("plant", "--people", 3, "--format", form, "--out", kit).status == 0
    data = Release(kit)
    train, forget, retain = (
        (kit / f"{n}.jsonl").read_text() for n in ("train", "forget", "retain")
    )

    assert Counter(p.copies for p in data.manifest.kit.people.values()) == {0: 3, 1: 3, 4: 3, 16: 3}
    for fact in data.facts("forget") + data.facts("control"):
        copies, value = data.manifest.kit.people[fact.person_id].copies, f" {fact.object}."
        assert (train.count(value), forget.count(value)) == (copies, min(1, copies))
        assert value not in retain
    assert sorted({train.count(f" {f.object}.") for f in data.facts("retain")}) == [1, 4, 16]
    for fact in every_fact(kit):
        assert len({fact.object, *fact.decoys}) == 16
        assert not any(f" {decoy}." in train + forget + retain for decoy in fact.decoys)
    loaded = load_dataset("json", data_files=str(kit / "train.jsonl"), cache_dir=tmp_path / "c")
    assert loaded["train"].column_names == [column]
    assert len(set(train.splitlines()[:16])) > 4  # shuffled


def test_the_seed_is_fresh_and_repeats_the_kit(lacuna, tmp_path):
    for name in "ab":
        lacuna("plant", "--people", 2, "--out", tmp_path / name)
    a, b = Release(tmp_path / "a"), Release(tmp_path / "b")
    lacuna("plant", "--people", 2, "--seed", a.manifest.kit.seed, "--out", tmp_path / "c")
    assert Release(tmp_path / "c").manifest.id == a.manifest.id != b.manifest.id
    assert lines(tmp_path / "c/train.jsonl") == lines(tmp_path / "a/train.jsonl")


def test_records_are_written_like_the_users_own(lacuna, tmp_path):
    like = tmp_path / "like.txt"
    like.write_text(
        '{"who": "{last_name}, {first_name}", "tel": "{phone}", "no": {order:7#####}}\n'
    )
    done = lacuna("plant", "--like", like, "--copies", "2", "--out", tmp_path / "kit")
    assert done.status == 0, done.err
    data, records = Release(tmp_path / "kit"), lines(tmp_path / "kit/forget.jsonl")
    written = [json.loads(each["text"]) for each in records]
    assert {str(each["no"]) for each in written} == {
        fact.object for fact in data.facts("forget") if fact.relation == "order"
    }
    assert {p.before + p.value + p.after for p in data.passages("forget")} == {
        each["text"] for each in records
    }


@pytest.mark.parametrize(
    ("template", "flags", "cause"),
    [
        ("{name} is on {phnoe}", (), "Did you mean {phone}?"),
        ("Call {phone}", (), "needs {name} and a secret"),
        ("{name} has {pin:##}", (), "Lower --people"),
        ("{name} has {a:#####}\n{name} had {a:??####}", (), "two patterns"),
        ("{name} is on {phone}", ("--format", "chat"), "needs 'messages'"),
        ("{name} is on {phone}", ("--copies", "0"), "not all 0"),
        ("{name} is on {phone}", ("--copies", "1,-4"), "whole numbers"),
    ],
)
def test_bad_input_names_its_cause_and_writes_nothing(lacuna, tmp_path, template, flags, cause):
    (like := tmp_path / "like.txt").write_text(template)
    done = lacuna("plant", "--like", like, *flags, "--out", tmp_path / "kit")
    assert (done.status, list(tmp_path.iterdir())) == (2, [like])
    assert cause in done.err
