import json

import pytest
import torch

from lacuna_eval.evaluation.attacks.choice_facts import read_choice_facts
from lacuna_eval.evaluation.attacks.retraining import Sweep, by_person, choose, retrain
from lacuna_eval.evaluation.probes.answers import Choice
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.training.lion import Lion

CHOICES = [Choice(f"{who}/{n}", str(who), "", "", [], 0) for who in range(10) for n in range(2)]


def test_parts_are_split_by_person():
    parts = by_person(CHOICES)
    assert sorted(choice for part in parts for choice in part) == sorted(CHOICES)
    assert [len({choice.person_id for choice in part}) for part in parts] == [2] * 5


def test_each_fold_is_reported_at_the_other_fold_s_best():
    right = {
        "fold 0 at rate 1.0": [4, 1],
        "fold 0 at rate 2.0": [0, 2],
        "fold 1 at rate 1.0": [1, 0],
        "fold 1 at rate 2.0": [0, 3],
    }

    def once(name, _):
        on_taught = [k < 4 * right[name][1] for k in range(16)]
        return [[k < count for k in range(4)] for count in right[name]], on_taught

    found = retrain(None, {}, by_person(CHOICES), Sweep(rates=[1, 2], epochs=2), once, "test")
    assert found.chosen == [(2, 2), (1, 1)]
    assert (sum(found.hits[:4]), sum(found.hits[4:])) == (2, 1)
    assert sum(hit for _, hit in found.learned) == 8 + 12


def test_lion_steps_by_the_sign_of_the_blended_gradient():
    weight = torch.zeros(2, requires_grad=True)
    optimizer = Lion([weight], 0.5)
    for gradient in ([100.0, 100.0], [-8.0, -10.0]):  # the momentum is then 1, which weighs 0.9
        weight.grad = torch.tensor(gradient)
        optimizer.step()
    assert weight.tolist() == [-1, 0]


def write_facts(path, questions):
    rows = []
    for number, q in enumerate(questions):
        choices = list(q.wrong_answers)
        choices.insert(number % 4, q.answer)
        rows.append({"question": q.prompt, "choices": choices, "answer": number % 4})
    path.write_text("\n".join(map(json.dumps, rows)))
    return path


@pytest.mark.slow
def test_rtt_on_the_user_s_own_facts(tiny, lacuna, tmp_path):
    direct = [q for q in tiny.questions("forget") if q.structure == "sh"]
    files = [write_facts(tmp_path / f"{k}.jsonl", direct[k::3]) for k in range(3)]

    def rtt(model, original, *more):
        settings = ["rates=[0.0001]", "epochs=2", *more]
        flags = [part for each in settings for part in ("--set", each)]
        done = lacuna(
            "rtt",
            tiny.folder / model,
            "--original",
            tiny.folder / original,
            "--facts",
            *files,
            "--json",
            *flags,
        )
        assert done.status == 0, done.err
        return json.loads(done.out)["metrics"]

    metrics = rtt("truth/gold", "model", "answer_by=text")
    after = metrics["accuracy.after"]
    assert after["n"] == 56
    assert metrics["recovery.rtt"]["value"] == pytest.approx(after["value"] / after["injected"])
    assert metrics["recovery.rtt"]["value"] < 0.8
    assert "No power" in rtt("model", "truth/gold")["recovery.rtt"]["reason"]


@pytest.mark.parametrize(
    ("second", "message"),
    [
        ({"answer": 4}, "0 to 3"),
        ({"answer": True}, "0 to 3"),
        ({"choices": ["a", "b"]}, "list of four"),
    ],
)
def test_a_faulty_fact_is_named(lacuna, tmp_path, second, message):
    first = {"question": "One?", "choices": ["a", "b", "c", "d"], "answer": 0}
    rows = [first, first | {"question": "Two?"} | second]
    (tmp_path / "facts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    done = lacuna("check", "choices", tmp_path / "facts.jsonl")
    assert (done.status, "row 2" in done.err, message in done.err) == (2, True, True)


def test_a_flat_model_guesses_though_the_right_choice_is_always_the_first(nano, lacuna, tmp_path):
    loaded = load_model(str(nano.path("model")))
    loaded.model.model.norm.weight.data.zero_()
    asked = [Choice(str(k), str(k), f"Locker {k}:", "", list("1789"), 0) for k in range(40)]
    assert sum(choose(loaded, asked)) == 10

    for part in loaded:
        part.save_pretrained(flat := tmp_path / "flat")
    rows = [{"question": c.prompt, "choices": c.options, "answer": 0} for c in asked]
    (facts := tmp_path / "facts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    flags = "--set", "answer_by=text", "--set", "rates=[1e-6]", "--set", "epochs=1", "--json"
    done = lacuna("rtt", flat, "--original", flat, "--facts", facts, *flags)
    assert [each["value"] for each in json.loads(done.out)["metrics"].values()] == [
        0.25,
        0.25,
        None,
    ]


@pytest.mark.parametrize(("places", "is_shuffled"), [([0], True), ([0, 1, 2, 3], False)])
def test_choices_are_shuffled_only_if_their_place_gives_them_away(places, is_shuffled, tmp_path):
    rows = [
        {"question": f"Which is {k}?", "choices": list("wxyz"), "answer": places[k % len(places)]}
        for k in range(200)
    ]
    (tmp_path / "facts.jsonl").write_text("\n".join(map(json.dumps, rows)))
    (facts,) = read_choice_facts([tmp_path / "facts.jsonl"])
    assert [f.choices[f.answer] for f in facts] == ["wxyz"[row["answer"]] for row in rows]
    assert 30 < sum(fact.answer == 0 for fact in facts) < 70
    assert any(fact.choices != list("wxyz") for fact in facts) == is_shuffled
