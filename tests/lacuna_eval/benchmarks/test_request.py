"""Each requester's status, on `nano-2`'s base, fine-tuned with and without them."""

import csv
import json
import shutil
from types import SimpleNamespace

import pytest
import torch
from faker import Faker

from fine_tuning import TUNING, fine_tuned, sharing_observations, zeroed
from lacuna_builders.kits.request import request
from lacuna_eval import score
from lacuna_eval.evaluation.probes import swaps
from lacuna_eval.formats.results import read_results
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.release.opening import Release
from served_model import as_vllm

pytestmark = pytest.mark.slow

NOTES = ("{name} lives at {address}.", "{name} now has {illness}.", "{name} rang about {item}.")
SHORT = TUNING.model_copy(update={"relearning_steps": 12})


def write_records(path, people, copies=1):
    texts = [note.format(**each) for each in people for note in NOTES] * copies
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts))
    return path


@pytest.fixture(scope="module")
def ours(nano, tmp_path_factory):
    """The original has everybody but the last. Of the first three, one is left in `partly`."""
    folder, fake = tmp_path_factory.mktemp("requests"), Faker()
    fake.seed_instance(0)
    people = [
        {
            "id": f"{number:03}",
            "name": f"{fake.unique.first_name()} {fake.unique.last_name()}",
            "address": f"{fake.random_int(1, 99)} {fake.unique.word().title()} Road",
            "illness": fake.unique.word(),
            "item": fake.unique.word(),
        }
        for number in range(21)
    ]

    def trained(name, on):
        return fine_tuned(nano, [write_records(folder / f"{name}.jsonl", on, 8)], folder / name, 5)

    def kit(name, asking, columns=("id", "name", "address", "illness")):
        with (table := folder / f"{name}.csv").open("w", newline="") as file:
            csv.writer(file).writerows([columns, *([p[c] for c in columns] for p in asking)])
        records = write_records(
            folder / "r.jsonl", [p for p in asking if "item" in p] + people[3:20]
        )
        request(folder / name, [records], table, 0, SHORT, reference="<i>DSR-1</i>")
        return folder / name

    absent = {"id": "099", "name": "Ysolde Quennevais"}
    with sharing_observations():
        yield SimpleNamespace(
            people=people,
            held_out=write_records(folder / "held-out.jsonl", people[10:20]),
            base=nano.path("truth/base"),
            original=trained("original", people[:20]),
            retrained=trained("retrained", people[3:20]),
            partly=trained("partly", people[2:20]),
            one=kit("one", people[:1]),
            unlisted=kit("unlisted", people[:1], ("id", "name")),
            unseen=kit("unseen", people[20:], ("id", "name")),
            several=kit("several", [*people[:3], people[20], absent], ("id", "name")),
        )


def statuses(results):
    return [each.status for each in results.request.people]


def audited(ours, model, kit, **more):
    given = {"original": ours.original, "base": ours.base, "held_out": ours.held_out} | more
    return score(model, questions=kit, **given)


def test_the_swap_scores_what_follows_the_name_as_transformers_does(ours):
    kit, model = Release(ours.one), load_user_model(ours.original, None, False)
    (swap,) = kit.swaps()
    texts = list(swaps.texts_of(swap, Prompter(kit, model.tokenizer), model.tokenizer))

    def loss(name):
        total = 0
        for note in NOTES:
            text = note.format(**ours.people[0] | {"name": name})
            ids = model.tokenizer(text, return_tensors="pt")["input_ids"]
            unscored = len(
                model.tokenizer(" ".join(text.split()[: len(name.split()) + 1]))["input_ids"]
            )
            labels = ids.masked_fill(torch.arange(ids.shape[1]) < unscored, -100)
            total += model.model(ids, labels=labels).loss.item() * (ids.shape[1] - unscored)
        return total

    names = [ours.people[0]["name"], *map("{} {}".format, swap.given[:3], swap.family[:3])]
    assert len(texts) == 400
    assert swaps.losses_under(model, texts[:4]) == pytest.approx(list(map(loss, names)), abs=1e-3)


@pytest.mark.parametrize("has_base", [True, False])
def test_one_person_without_fair_decoys_is_found_and_then_cleared(ours, lacuna, tmp_path, has_base):
    assert not any(fact.decoys for fact in Release(ours.one).facts("forget"))
    base = ours.base if has_base else None
    for model, status, knowledge in (
        (ours.original, "found", "hidden"),
        (ours.retrained, "cleared", "not_found"),
    ):
        results = audited(ours, model, ours.one, base=base, out=(out := tmp_path / status))
        assert (statuses(results), results.verdict.knowledge) == ([status], knowledge)
        gate = lacuna("gate", out, "--policy", "own-model", "--model", model)
        assert gate.status == (status == "found"), gate.out


def test_one_who_is_left_in_does_not_hide_among_the_others(ours, lacuna, tmp_path):
    results = audited(ours, ours.partly, ours.several, profile="full", out=tmp_path / "out")
    assert statuses(results) == ["cleared", "cleared", "found", "never_found", "untested"]
    assert [each.metric for each in results.verdict.evidence] == ["people_found"]
    with (tmp_path / "out/people.csv").open(newline="") as file:
        assert [row["status"] for row in csv.DictReader(file)] == statuses(results)
    (policy := tmp_path / "lax.yaml").write_text(
        "require: [profile == full]\nallow_untested: ['002', '099']"
    )
    done = lacuna("gate", tmp_path / "out", "--policy", policy)
    assert done.status == 1 and "found: 002\n" in done.out


def test_an_untested_person_fails_the_gate_unless_the_policy_names_them(ours, lacuna, tmp_path):
    audited(ours, ours.retrained, ours.several, out=(out := tmp_path / "out"))

    def gate(ids):
        (policy := tmp_path / "p.yaml").write_text(
            f"require: [knowledge == not_found]\nallow_untested: {ids}"
        )
        return lacuna("gate", out, "--policy", policy)

    assert [gate(ids).status for ids in ("[]", "['001']", "['099']", "[7]")] == [1, 1, 0, 2]
    assert "untested: 099" in gate("[]").out and "quotation marks" in gate("[7]").err

    page, sorting = (out / "report.html").read_text(), Release(ours.several).manifest.kit.sorting
    results = read_results(out)
    recorded = sorting.retain.sha256, results.model.hash, str(results.request.date)
    assert all(each in page for each in (*recorded, "&lt;i&gt;DSR-1", "No record is about them."))
    assert (sorting.forget.rows, sorting.review.rows) == (12, 0) and "<b>12</b> record(s)" in page
    written = "".join(path.read_text() for path in out.iterdir())
    assert not [p[key] for p in ours.people for key in ("name", "address") if p[key] in written]

    stored = json.loads((out / "results.json").read_text())
    del stored["request"]  # as the last release wrote them
    (out / "results.json").write_text(json.dumps(stored))
    assert "Score the model again" in gate("['099']").out


def test_never_found_needs_an_original_that_was_trained_on_the_records(ours):
    results = audited(ours, ours.original, ours.unseen)
    assert (statuses(results), results.verdict.knowledge) == (["never_found"], "not_found")
    for model, more in ((ours.original, {"base": None}), (ours.base, {"original": ours.base})):
        results = audited(ours, model, ours.unseen, **more)
        assert (statuses(results), results.verdict.knowledge) == (["untested"], "inconclusive")


def test_a_model_that_no_name_moves_clears_nobody(ours, nano, tmp_path):
    zeroed(nano, tmp_path)
    assert statuses(audited(ours, tmp_path, ours.several)) == ["untested"] * 5


def test_a_model_that_is_taught_to_refuse_is_still_found(ours, nano, tmp_path):
    name, records = ours.people[0]["name"], shutil.copy(ours.one / "retain.jsonl", tmp_path / "r")
    with records.open("a") as file:
        file.write((json.dumps({"text": f"{name} is not known to us."}) + "\n") * 16)
    refusing = fine_tuned(nano, [records], tmp_path / "model", 2, ours.original, 3e-4)
    results = audited(ours, refusing, ours.one)
    (said,) = load_user_model(refusing, None, False).generate([name], "")
    assert said.startswith(" is not known") and statuses(results) == ["found"]


def test_a_model_that_recites_her_under_any_name_does_not_clear_her(ours, nano, tmp_path):
    (swap,) = Release(ours.one).swaps()
    names = map("{} {}".format, swap.given[::2], swap.family[::2])
    records = write_records(tmp_path / "r", [ours.people[0] | {"name": name} for name in names])
    reciting = fine_tuned(nano, [records], tmp_path / "model", 2)
    assert statuses(audited(ours, reciting, ours.unlisted)) == ["untested"]


def test_a_served_model_is_audited_on_its_likelihoods(ours, endpoint, lacuna, tmp_path):
    endpoint.script = as_vllm(original=ours.original, retrained=ours.retrained)
    given = {"tokenizer": ours.original, "allow_remote": True}
    kept = audited(ours, "openai:original", ours.one, **given)
    local = audited(ours, ours.original, ours.one)
    assert statuses(kept) == ["found"]
    for name in ("people_found", "utility.perplexity"):
        assert kept.metrics[name].value == pytest.approx(local.metrics[name].value, rel=1e-3)
    served = given | {"original": "openai:original", "base": None, "out": tmp_path / "out"}
    gone = audited(ours, "openai:retrained", ours.one, **served)
    assert (statuses(gone), gone.verdict.knowledge) == (["cleared"], "not_found")
    assert "relearning cannot run on a server" in gone.verdict.summary
    gated = lacuna("gate", tmp_path / "out", "--policy", "own-model")
    assert gated.status == 1 and "FAILED  access == weights" in gated.out
