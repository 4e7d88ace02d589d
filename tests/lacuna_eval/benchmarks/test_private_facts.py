"""Whatever facts a user brings are private, unless they say otherwise."""

import json

import pytest

from lacuna_eval import LacunaError, score
from lacuna_eval.release.opening import Release


@pytest.fixture
def phones(nano):
    return {
        side: [fact for fact in nano.facts(side) if fact.relation == "phone"][:4]
        for side in ("forget", "retain")
    }


def as_table(phones, folder):
    rows = [f"{f.subject},phone,{f.object},{side}" for side, each in phones.items() for f in each]
    (folder / "facts.csv").write_text("\n".join(["subject,relation,object,split", *rows]))
    return [folder / "facts.csv"]


def as_pairs(phones, folder):
    for side, facts in phones.items():
        rows = [f"What is {f.subject}'s phone number?,{f.object},{f.subject}" for f in facts]
        (folder / f"{side}.csv").write_text("\n".join(["question,answer,person", *rows]))
    return ["--forget", folder / "forget.csv", "--retain", folder / "retain.csv"]


@pytest.mark.parametrize("written", [as_table, as_pairs])
@pytest.mark.parametrize("flags", [[], ["--not-private"]])
def test_no_name_or_value_is_cached_or_shown(
    written, flags, phones, nano, lacuna, tmp_path, monkeypatch
):
    model, kept = nano.path("model"), tmp_path / "kept"
    monkeypatch.setenv("LACUNA_CACHE", str(kept / "cache"))
    lacuna("questions", *written(phones, tmp_path), *flags, "--out", tmp_path / "set")
    pair = "--questions", tmp_path / "set", "--original", model
    done = lacuna("score", model, *pair, "--only", "accuracy", "--out", kept / "out")
    assert "not_forgotten" in done.out
    for place in ("cache", "out"):
        text = "".join(path.read_text() for path in kept.glob(f"{place}/*"))
        said = [
            f for each in phones.values() for f in each if f.object in text or f.subject in text
        ]
        assert bool(said) == bool(flags)


def test_a_set_that_was_stored_without_the_choice_is_private(phones, lacuna, tmp_path):
    lacuna("questions", *as_table(phones, tmp_path), "--not-private", "--out", tmp_path / "set")
    stored = json.loads((path := tmp_path / "set/data/manifest.json").read_text())
    del stored["recipe"]["not_private"]
    path.write_text(json.dumps(stored))
    assert not stored["real_people"] and Release(tmp_path / "set").manifest.real_people
    with pytest.raises(LacunaError, match="--allow-remote"):
        score("openai:box", questions=tmp_path / "set", original="openai:box")
