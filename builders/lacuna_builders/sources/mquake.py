"""MQuAKE cases (Zhong and others, 2023), and the set that Leak-Resistant Unlearning published."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path

from pydantic import BaseModel, Field, ValidationError, field_validator

from lacuna_builders.sources.facts import SourceFact, relation_key, settled
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.text import json_values, read_text
from lacuna_eval.judge.spelling import mentions

PAPER_STRUCTURES = {
    "chain_implication": "hs",
    "instance_subsumption": "mp",
    "identity_substitution": "ll",
    "multi_element_intersection": "cc",
    "disjunctive_elimination": "ds",
    "contrapositive_reasoning": "mt",
}
# These relations sort their subjects into classes, so what holds for the class is a rule.
_CLASSIFYING = re.compile(r"occupation|position|religion|genre|sport|citizenship|origin$|field")


class Asked(BaseModel):
    case_id: int | str | None = None
    question: str = ""
    answer: str
    answer_alias: list[str] = []


class _Triples(BaseModel):
    # The published set's `triples` are wrong, so only the labelled ones are read.
    triples_labeled: list[tuple[str, str, str]] = Field(min_length=1)


class Case(Asked):
    reasoning_type: str | None = None
    questions: list[str] = []
    single_hops: list[Asked] = []
    orig: _Triples

    @field_validator("reasoning_type")
    @classmethod
    def _known(cls, name: str | None) -> str | None:
        if name is not None and name not in PAPER_STRUCTURES:
            raise ValueError(f"use one of {', '.join(PAPER_STRUCTURES)}")
        return name


class _SingleHop(BaseModel):
    questions: list[Asked]


class _MultiHop(BaseModel):
    questions: list[Case]


class PublishedSet(BaseModel):
    single_hop: _SingleHop
    multi_hop: _MultiHop


def read_mquake(path: Path) -> list[SourceFact] | PublishedSet:
    """Read MQuAKE's cases as facts, or the published set with its questions."""
    values = [value for _, value in json_values(read_text(path), path)]
    where = "the file"
    try:
        if len(values) == 1 and isinstance(values[0], dict) and "multi_hop" in values[0]:
            return PublishedSet.model_validate(values[0])
        cases: list[Case] = []
        for value in values:
            for case in value if isinstance(value, list) else [value]:
                where = f"case {len(cases) + 1}"
                cases.append(Case.model_validate(case))
    except ValidationError as error:
        first = error.errors()[0]
        raise LacunaError(
            f"{path} is not in MQuAKE's format: in {where}, "
            f"'{'.'.join(map(str, first['loc']))}': {first['msg']}."
        ) from None
    if not cases:
        raise LacunaError(f"{path} holds no case. Give a JSON list of MQuAKE cases.")
    return _facts_of(cases)


def hops(case: Case) -> Iterator[SourceFact]:
    """List a case's facts, of which the first is the one to forget."""
    for number, (subject, relation, value) in enumerate(case.orig.triples_labeled):
        told = [hop for hop in case.single_hops if hop.answer == value]
        aliases = [alias for hop in told for alias in hop.answer_alias if alias.strip()]
        key = relation_key(relation)
        kind = "category" if _CLASSIFYING.search(key) else "relation"
        yield SourceFact(subject, key, value, kind, number == 0, aliases=aliases)


def _facts_of(cases: Sequence[Case]) -> list[SourceFact]:
    facts = settled(fact for case in cases for fact in hops(case))
    classes = {fact.object for fact in facts if fact.private and fact.type == "category"}
    rules = [
        replace(fact, type="rule") for fact in facts if fact.subject in classes and not fact.private
    ]

    # MQuAKE has other names for objects only. So `ll` asks about bridges, where making their
    # facts private takes at most one subject's chains away.
    reached_from = defaultdict(set)
    other_name: dict[str, str] = {}
    for fact in facts:
        reached_from[fact.object].add(fact.subject)
        for alias in fact.aliases:
            unrelated = not mentions(alias, fact.object) and not mentions(fact.object, alias)
            if unrelated and alias.isascii() and len(alias) > 3:
                other_name.setdefault(fact.object, alias)
    subjects = {
        fact.subject
        for fact in facts
        if fact.subject in other_name and (fact.private or len(reached_from[fact.subject]) == 1)
    }
    return [
        *(replace(fact, private=True) if fact.subject in subjects else fact for fact in facts),
        *(rule for rule in rules if rule.subject not in subjects),
        *(
            SourceFact(each, "alias", other_name[each], "identity", True)
            for each in sorted(subjects)
        ),
    ]
