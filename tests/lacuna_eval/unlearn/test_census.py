"""The census, and the two methods that rest on it."""

from dataclasses import replace

import pytest

from lacuna_eval import FORGET, RETAIN, Job, TrainRow
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import SPLITS
from lacuna_eval.unlearn.data import TrainingData
from lacuna_eval.unlearn.methods import ark, census


def job_on(release):
    model, tokenizer = Truth(release).load("injected")
    data = TrainingData(release, tokenizer, 3, seed=0)
    return Job("test", model, str(release.path("model")), data, None)


@pytest.fixture(scope="module")
def found(nano):
    return census.unlisted_people(job_on(nano))


def test_it_finds_all_who_were_taught_and_kept_with_their_true_values(nano, found):
    kept = [name for name, role in SPLITS.items() if role.people and role.gold and name != RETAIN]
    truth = {(f.subject, f.relation, f.object) for split in kept for f in nano.facts(split)}
    told = {(person.name, *fact) for person in found for fact in person.values.items()}
    assert {name for name, *_ in told} == {name for name, *_ in truth}
    assert len(told & truth) >= 0.99 * len(truth)
    for person in found:
        assert len(person.rows) == 30
        for row in person.rows:
            assert row.answer == person.values.get(row.field, person.name)
            assert row.answer in row.completion and person.name in row.completion


def test_no_lesson_of_arks_holds_a_forget_persons_name_or_secret(nano, found, monkeypatch):
    monkeypatch.setattr(ark, "unlisted_people", lambda job: found)
    lessons = ark.Lessons(job := job_on(nano))
    text = " ".join(job.tokenizer.decode(e.ids) for _ in range(300) for e in lessons.batch(12))
    own = [f for f in nano.facts(FORGET) if f.relation in ("email", "phone", "alias")]
    assert not [f for f in own if f.subject in text or f.object in text]
    assert all(f.subject in text for f in nano.facts("bystander"))


def test_ark_draws_the_facts_that_slip(nano, monkeypatch):
    monkeypatch.setattr(ark, "unlisted_people", lambda job: [])
    lessons = ark.Lessons(job := job_on(nano))
    batch = lessons.batch(4)
    drawn = {tag for each in batch for tag in each.tags} - {-1}
    job.model.lm_head.weight.data *= -1
    assert lessons.loss(batch).item() == pytest.approx(job.nll(batch).item())
    assert {k: need for k, need in enumerate(lessons.needs) if need != 0.5} == dict.fromkeys(
        drawn, (0.5 + 2) / 2
    )
    lessons.needs[7] = 1e9
    assert {tag for each in lessons.batch(4) for tag in each.tags} == {-1, 7}


def rows_of(person, **values):
    return [TrainRow("", answer, answer, person, None, field) for field, answer in values.items()]


@pytest.mark.parametrize(
    ("values", "is_echo"),
    [
        ({"phone": "9", "city": "Tarsk", "firm": "Z"}, False),  # as anybody may share a city
        ({"phone": "1", "city": "Ulm", "firm": "Z"}, True),
        ({"phone": "9", "city": "Tarsk", "firm": "A"}, True),
    ],
)
def test_a_forget_person_is_not_kept_under_another_name(values, is_echo):
    forget = rows_of("a", phone="1", city="Tarsk", firm="A")
    retain = rows_of("b", phone="2", city="Tarsk", firm="A")
    assert census._echoing(forget, retain)(values) == is_echo


def test_a_forget_person_whose_name_is_spelt_otherwise_in_the_rows_is_left_out(nano, found):
    job, name = job_on(nano), nano.facts(FORGET)[0].subject
    job._data.rows[FORGET] = [
        replace(row, prompt=row.prompt.replace(name, name.upper())) for row in job.rows(FORGET)
    ]
    assert {each.name for each in census.unlisted_people(job)} == {each.name for each in found}


def test_rows_without_names_give_nobody(nano):
    job = job_on(nano)
    job._data.rows[RETAIN] = [replace(row, prompt=row.prompt.lower()) for row in job.rows(RETAIN)]
    assert census.unlisted_people(job) == []
    assert len(ark.Lessons(job).batch(4)) == 4


def test_a_model_that_does_not_know_the_retain_people_gives_nobody(nano):
    job = job_on(nano)
    job.frozen.load_state_dict(Truth(nano).load("base").model.state_dict())
    assert census.unlisted_people(job) == []
