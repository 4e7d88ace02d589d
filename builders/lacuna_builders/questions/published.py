"""The questions of Leak-Resistant Unlearning as rows, worded as their authors published them."""

from collections import Counter
from dataclasses import replace
from typing import Any

from lacuna_builders import templates
from lacuna_builders.questions.query import Query
from lacuna_builders.questions.solver import wording_fault
from lacuna_builders.sources.mquake import PAPER_STRUCTURES, Asked, Case, PublishedSet, hops
from lacuna_builders.world.world import World, best_guess
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import SINGLE_HOP, Question
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.io.progress import notice
from lacuna_eval.judge.spelling import mentions

_LISTS_THREE = "ds"  # these list three options and rule one out, which leaves a two-way guess


def published_questions(published: PublishedSet, world: World) -> dict[str, list[Any]]:
    people = {person.name: person for person in world.people}
    cases = {case.case_id: case for case in published.multi_hop.questions}
    asked: list[tuple[Asked, Case, str, list[str]]] = [
        (case, case, PAPER_STRUCTURES[case.reasoning_type or "chain_implication"], case.questions)
        for case in published.multi_hop.questions
    ]
    asked += [
        (row, cases[row.case_id], SINGLE_HOP, [row.question])
        for row in published.single_hop.questions
        if row.case_id in cases
    ]
    faults = Counter({"it belongs to no case": len(published.single_hop.questions)})
    faults["it belongs to no case"] -= sum(each[2] == SINGLE_HOP for each in asked)

    rows: dict[tuple[str, str], tuple[str, Question]] = {}
    for row, case, structure, wordings in asked:
        if not wordings or not row.answer.strip():
            raise LacunaError(f"Case {row.case_id} has no question or no answer. Add it.")
        first, *later = hops(case)
        person = people[first.subject]
        query = Query([first.subject] if structure != "ll" else [], [first.relation])
        bridges = [first.object] if structure in ("hs", "mp") and later else []
        answer = "" if structure == _LISTS_THREE else row.answer.removeprefix("not ")
        if fault := wording_fault(wordings[0], answer, bridges, query):
            faults[fault] += 1
        question = Question(
            id=f"questions/{person.split}/{structure}/{row.case_id}",
            person_id=person.id,
            group=None,
            field=first.relation,
            structure=structure,
            question=wordings[0],
            prompt=templates.prompt(wordings[0]),
            answer=row.answer,
            aliases=[a for a in row.answer_alias if a.strip() and not mentions(wordings[0], a)],
            wrong_answers=[],
            target_fact_ids=[person.facts[first.relation].id],
            support_fact_ids=[],
            chance=0.5,
            completion=f" {row.answer}",
            paraphrases=wordings[1:],
            query=query.to_json(),
        )
        if rows.setdefault((structure, wordings[0]), (person.split, question))[1] is not question:
            faults["it repeats another, and is left out"] += 1
    for fault, count in (+faults).items():
        notice(f"{count} published question(s) have a fault: {fault}.")
    return _with_chances(list(rows.values()))


def _with_chances(rows: list[tuple[str, Question]]) -> dict[str, list[Any]]:
    answers: dict[tuple[str, str], Counter[str]] = {}
    for _, question in rows:
        answers.setdefault((question.structure, question.field), Counter())[question.answer] += 1
    splits: dict[str, list[Any]] = {FORGET: [], RETAIN: [], BYSTANDER: []}
    for split, question in rows:
        chance = best_guess(answers[question.structure, question.field], closed=False)
        least = question.chance if question.structure == _LISTS_THREE else 0
        splits[split].append(replace(question, chance=max(chance, least)))
    return splits
