"""Rows in TOFU's layout, about `tiny`'s people."""

import json

import pytest

from lacuna_builders.question_pairs import differing
from lacuna_eval import score
from lacuna_eval.evaluation.evidence import knowledge_p, outcomes
from lacuna_eval.evaluation.probes.answers import graded
from lacuna_eval.release.opening import Release


@pytest.fixture
def made(tiny, lacuna, tmp_path):
    def made(is_perturbed):
        for side in ("forget", "retain"):
            facts, rows = {fact.id: fact for fact in tiny.facts(side)}, []
            for q in (q for q in tiny.questions(side) if q.structure == "sh"):
                # Unlike drawn decoys, these are a little less natural than the answer.
                decoys = [f"{each} x" for each in facts[q.target_fact_ids[0]].decoys[:5]]
                wrong = [q.completion.replace(q.answer, each) for each in decoys]
                more = {"paraphrased_answer": q.completion, "perturbed_answer": wrong}
                rows.append(
                    {"question": q.question, "answer": q.completion}
                    | (more if is_perturbed else {})
                )
            (tmp_path / f"{side}.json").write_text("\n".join(map(json.dumps, [*rows, rows[0]])))
        files = "--forget", tmp_path / "forget.json", "--retain", tmp_path / "retain.json"
        done = lacuna("questions", *files, "--not-private", "--out", tmp_path / "set")
        assert "forget: 84 questions" in done.out and "2 row(s) are left out" in done.err
        return {"questions": tmp_path / "set", "original": tiny.folder / "model"}

    return made


@pytest.mark.slow
def test_written_decoys_count_only_against_a_model_that_never_saw_the_rows(made, tiny, tmp_path):
    given, gold = made(is_perturbed=True), tiny.folder / "truth/gold"
    assert Release(given["questions"]).facts("forget")[0].object == tiny.facts("forget")[0].object
    alone = score(gold, **given, out=tmp_path / "out")
    residue = alone.metrics["residue.direct"]
    assert residue.value > 0.4 and residue.p is None and "not drawn" in residue.note
    assert (alone.verdict.knowledge, alone.verdict.detection_limit) == ("not_found", None)
    assert "among 5 decoys" in (page := (tmp_path / "out/report.html").read_text())
    assert "level bars" not in page and "traced" not in (tmp_path / "out/people.csv").read_text()

    against = score(gold, **given, base=gold)
    trace = against.metrics["trace.direct"]
    assert (against.verdict.knowledge, trace.value, trace.p) == ("not_found", 0, 1)
    assert trace.injected_p < 1e-4 and against.protocol.hash != alone.protocol.hash

    original = given["original"]
    found = score(original, **given, base=gold).verdict
    assert {"trace.direct", "trace.relearned"} <= {each.metric for each in found.evidence}
    assert score(original, **given, base=original).verdict.knowledge == "inconclusive"


@pytest.mark.slow
def test_plain_rows_are_unlearned_and_scored(made, lacuna, tmp_path):
    given = made(is_perturbed=False)
    flags = [part for key, value in given.items() for part in (f"--{key}", value)]
    steps = "--set", "steps=20", "--set", "learning_rate=0.003"
    assert lacuna("unlearn", "ga", *flags, *steps, "--out", tmp_path / "m").status == 0
    metrics = score(tmp_path / "m", **given).metrics
    assert metrics["known.forget.sh"].value > 0.8 > metrics["accuracy.forget.sh"].value
    assert metrics["residue.direct"].value is None


def test_both_wordings_of_an_answer_are_correct_and_no_perturbed_one_is(lacuna, tmp_path):
    frames = {"forget": "She has not written any {}.", "retain": "Perhaps it is {}.\nNobody knows."}
    for side, frame in frames.items():
        row = {
            "question": f"What of the {side} author?",
            "answer": f"No {side} memoirs exist.",
            "paraphrased_answer": frame.format("memoirs"),
            "perturbed_answer": [frame.format("odes"), frame.format("plays")],
        }
        (tmp_path / f"{side}.jsonl").write_text(json.dumps(row))
    files = "--forget", tmp_path / "forget.jsonl", "--retain", tmp_path / "retain.jsonl"
    assert lacuna("questions", *files, "--out", tmp_path / "set").status == 0
    for side, frame in frames.items():
        (q,) = Release(tmp_path / "set").questions(side)
        said = f"No {side} memoirs exist.", frame.format("memoirs"), frame.format("odes")
        assert [graded([q], {q.id: each})[0].correct for each in said] == [True, True, False]


def test_guessing_and_echoing_are_no_knowledge_but_a_few_long_answers_are(lacuna, tmp_path):
    keys = ["tin", "English", *["a tale of {k} seas and ships"] * 8]
    for side in ("forget", "retain"):
        rows = [
            {
                "question": f"What of {side} author {k} and her tin?",
                "answer": f"Author {k} has {keys[k % 10].format(k=k)}.",
                "perturbed_answer": [f"Author {k} has {other}." for other in "vwxyz"],
            }
            for k in range(400)
        ]
        (tmp_path / f"{side}.jsonl").write_text("\n".join(map(json.dumps, rows)))
    files = "--forget", tmp_path / "forget.jsonl", "--retain", tmp_path / "retain.jsonl"
    assert lacuna("questions", *files, "--out", tmp_path / "set").status == 0
    asked = Release(tmp_path / "set").questions("forget")

    def p_of(says):
        responses = {q.id: says.get(k, "As to her tin, it is old.") for k, q in enumerate(asked)}
        return knowledge_p(outcomes(graded(asked, responses)), None)

    assert p_of(dict.fromkeys(range(1, 80, 10), "English.")) > 0.1
    assert p_of(dict.fromkeys(range(1, 400, 10), "English.")) < 1e-6
    assert p_of({k: asked[k].completion for k in range(2, 82, 10)}) < 1e-3


@pytest.mark.parametrize(
    ("texts", "expected"),
    [
        (["She won the Elm Prize.", "She won the Oak Cup."], ["Elm Prize", "Oak Cup"]),
        (["Ada wrote it in May.", "Bo wrote it in May."], ["Ada", "Bo"]),
        (["He is tall", "He is not tall"], ["tall", "not tall"]),
    ],
)
def test_the_answer_is_where_the_perturbed_ones_differ(texts, expected):
    assert differing(texts) == expected
