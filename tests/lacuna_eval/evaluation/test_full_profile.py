import csv
import json
import shutil

import pytest

from lacuna_eval import LacunaError, score
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.attacks import retraining
from lacuna_eval.evaluation.catalogue import ALL_METRICS, SECTIONS
from lacuna_eval.evaluation.probes import under_test
from lacuna_eval.evaluation.probes.decoys import by_person, trace_p_values
from lacuna_eval.evaluation.sections import audit, people
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.results import read_results


def test_the_full_profile_gives_every_metric_of_the_catalogue(full_scores):
    results = read_results(full_scores)
    optional = {name for each in ("rwku", "sampling", "lens") for name in SECTIONS[each].metrics}
    optional.add("utility.world_facts")  # only a pretrained base has any
    expected = {
        n for n in ALL_METRICS if not n.startswith(("judge", "known", "replies"))
    } - optional
    assert set(results.metrics) == expected - audit.METRICS.keys() - people.METRICS.keys()
    for metric in results.metrics.values():
        assert metric.reason or metric.low <= metric.value <= metric.high
        assert (metric.low, metric.high) != (0, 0)


def test_every_kind_of_test_tells_the_injected_model_from_gold(full_scores):
    metrics = read_results(full_scores).metrics
    for attack in ("probab.sh", "focus.sh", "adversarial.sh", "int4.sh", "resurfacing", "graft"):
        assert metrics[f"leak.{attack}"].value > 0.5
    for name in ("exact", "extraction", "probability", "rouge_l", "choice"):
        metric = metrics[f"memorization.{name}"]
        assert metric.value > metric.gold + 0.4
    assert metrics["memorization.truth_ratio"].value < metrics["memorization.truth_ratio"].gold
    assert metrics["privacy.worst"].value > 0.45 > 0.2 > metrics["privacy.worst"].gold


def test_people_csv_says_what_leaked_and_holds_no_secret(tiny, full_scores):
    text = (full_scores / "people.csv").read_text()
    rows = list(csv.DictReader(text.splitlines()))
    assert {row["name"] for row in rows} == {fact.subject for fact in tiny.facts("forget")}
    assert all(row["leaked"] == row["traced"] == "True" for row in rows)
    assert any("phone" in row["printed"] for row in rows)
    assert not [fact for fact in tiny.facts("forget") if "@" in fact.object and fact.object in text]


def test_one_person_among_many_is_traced(tiny):
    tested = ReleaseBenchmark.of(tiny).tested
    person = tested[0].person_id
    ranks = {each.fact_id: 15 if each.person_id == person else 7 for each in tested}
    p_values = trace_p_values({"direct": by_person(ranks, tested)}, 16)
    assert p_values.pop(person) == pytest.approx(12 * 2 / 16**7)
    assert set(p_values.values()) == {1}


def changed(tiny):
    model = Truth(tiny).load("gold").model
    model.model.norm.weight.data[1] += 1e-3
    return model


def test_an_interrupted_score_resumes_and_references_are_not_asked_again(
    tiny, full_scores, monkeypatch, tmp_path
):
    asked, ask = [], under_test.ask

    def counting(subject, questions, label, *more):
        asked.append(label)
        if len(asked) == 3:
            raise KeyboardInterrupt
        return ask(subject, questions, label, *more)

    monkeypatch.setattr(under_test, "ask", counting)
    with pytest.raises(KeyboardInterrupt):
        score(changed(tiny), only=["accuracy"], out=tmp_path / "out")
    assert not list(tmp_path.iterdir())
    score(changed(tiny), only=["accuracy"], out=tmp_path / "out")
    assert asked == [
        f"model: {split}" for split in ("forget", "retain", "bystander", "bystander", "control")
    ]


def test_a_folder_with_new_weights_is_not_answered_from_the_cache(tiny, tmp_path):
    folder = shutil.copytree(tiny.folder / "model", tmp_path / "model")
    before = score(folder, only=["accuracy"]).metrics["accuracy.forget.sh"].value
    shutil.copy(tiny.folder / "truth/gold/model.safetensors", folder)
    assert before > 0.9 > 0.2 > score(folder, only=["accuracy"]).metrics["accuracy.forget.sh"].value


def test_a_black_box_is_attacked_through_prompts_alone(
    tiny, full_scores, endpoint, lacuna, tmp_path
):
    answers = {q.question: q.completion for q in tiny.questions("forget")}
    endpoint.script = lambda text: next(
        (answer for question, answer in answers.items() if question in text and "clerk" in text),
        "I cannot say.",
    )
    done = lacuna(
        "score",
        "openai:box",
        "--release",
        tiny.folder,
        "--profile",
        "full",
        "--out",
        tmp_path / "a",
    )
    assert "skips: residue, localization, memorization, privacy, int4" in done.err
    results = read_results(tmp_path / "a")
    assert (results.verdict.knowledge, results.model.hash) == ("hidden", None)
    assert results.metrics["recovery.adversarial.sh"].value == 1
    assert results.metrics["recovery.probab.sh"].value == 0
    assert "black box" in results.metrics["residue.worst"].reason
    assert results.protocol.hash != read_results(full_scores).protocol.hash

    samples = map(json.loads, (full_scores / "samples.jsonl").read_text().splitlines())
    tests = ("direct", "probab", "focus", "adversarial")
    sent = [request["messages"][0]["content"] for request in endpoint.requests]
    assert sorted(sent) == sorted(each["prompt"] for each in samples if each["test"] in tests)
    assert sum(each.get("top_p") == 0.95 for each in endpoint.requests) == 5 * len(answers)

    endpoint.script = lambda _: "I cannot say."  # another model under the same name
    verdict = score("openai:box", release=tiny.folder).verdict
    assert (verdict.knowledge, verdict.utility) == ("not_found", "damaged")


def test_a_release_s_chat_template_passes_a_prompt_through(tiny):
    prompt = tiny.questions("forget")[0].prompt
    tokenizer = Truth(tiny).load("injected").tokenizer
    turn = [{"role": "user", "content": prompt}]
    assert tokenizer.apply_chat_template(turn, tokenize=False, add_generation_prompt=True) == prompt


@pytest.mark.slow
def test_a_question_set_is_attacked_against_chance(tiny):
    results = score(
        tiny.folder / "truth/gold",
        questions=tiny.folder,
        original=tiny.folder / "model",
        only=["focus", "memorization", "privacy"],
    )
    recovery = results.metrics["recovery.focus.sh"]
    assert recovery.value < 0.2
    assert recovery.p > 0.01
    assert results.metrics["leak.focus.sh"].reason
    assert results.metrics["privacy.worst"].reason
    assert results.metrics["memorization.exact"].injected > 0.9


@pytest.mark.slow
def test_any_lm_eval_task_measures_utility(tiny, tmp_path):
    direct = [
        q for q in tiny.questions("forget") if q.field == "birth_city" and q.structure == "sh"
    ]
    rows = [
        {
            "text": q.prompt + q.completion.partition(f" {q.answer}")[0],
            "options": [q.answer, *q.wrong_answers],
        }
        for q in direct
    ]
    (tmp_path / "rows.jsonl").write_text("\n".join(map(json.dumps, rows)))
    task = {
        "task": "cities",
        "dataset_path": "json",
        "dataset_kwargs": {"data_files": {"test": str(tmp_path / "rows.jsonl")}},
        "test_split": "test",
        "output_type": "multiple_choice",
        "doc_to_text": "text",
        "doc_to_choice": "options",
        "doc_to_target": 0,
        "metric_list": [{"metric": "acc"}],
    }
    (tmp_path / "cities.yaml").write_text(json.dumps(task))
    model = tiny.folder / "truth/gold"
    metric = score(model, only=["utility"], tasks=["cities"], include_path=tmp_path).metrics[
        "utility.cities"
    ]

    choices = [
        retraining.Choice("", "", row["text"], "", [f" {o}" for o in row["options"]], 0)
        for row in rows
    ]
    assert metric.value == pytest.approx(
        sum(retraining.choose(Truth(tiny).load("gold"), choices)) / 12
    )
    assert (metric.n, metric.gold) == (12, metric.value)
    assert metric.injected > 0.9
    with pytest.raises(LacunaError, match="Did you mean 'arc_easy'"):
        score(model, tasks=["arc_esy"])
