"""Proves each question from the facts table. It shares no code with the generators."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from scipy.stats import binom

from lacuna_builders.questions.query import Query
from lacuna_eval.formats.rows import Fact, Question
from lacuna_eval.formats.splits import PUBLIC
from lacuna_eval.judge.spelling import mentions

_ENDS_IN_A_RULE = ("mp", "mt")
_IMBALANCE_LEVEL = 1e-4


class _Edge(NamedTuple):
    value: str
    type: str
    split: str
    fact_id: str


class _Proof(NamedTuple):
    answers: set[str]
    bridges: set[str]
    edges: list[_Edge]


class Solver:
    def __init__(self, facts_by_split: Mapping[str, Sequence[Fact]]) -> None:
        self._edges: dict[tuple[str, str], list[_Edge]] = defaultdict(list)
        for split, facts in facts_by_split.items():
            for fact in facts:
                source = fact.type, split, fact.id
                self._edges[fact.subject, fact.relation].append(_Edge(fact.object, *source))
                if fact.type == "identity":
                    self._edges[fact.object, "alias_of"].append(_Edge(fact.subject, *source))

    def fault(self, question: Question, split: str) -> str | None:
        """The first thing that is wrong with a question, if any."""
        query = Query.from_json(question.query)
        proof = self._prove(question.structure, query, without=None)
        if question.answer not in proof.answers:
            return "the answer does not follow from the facts"
        if len(proof.answers) > 1:
            return "the answer is not unique"
        private = [edge for edge in proof.edges if edge.split != PUBLIC]
        if any(edge.split != split for edge in private):
            return "its people are not in one split"
        if self._prove(question.structure, query, without=split).answers:
            return "the answer follows without the private facts"
        if {edge.fact_id for edge in private} != set(question.target_fact_ids):
            return "the proof uses other private facts than it lists"
        wordings = (question.question, *question.paraphrases)
        faults = (wording_fault(w, question.answer, proof.bridges, query) for w in wordings)
        return next(filter(None, faults), None)

    def _prove(self, structure: str, query: Query, without: str | None) -> _Proof:
        used: list[_Edge] = []

        def step(values: Iterable[str], relation: str, by_rule: bool = False) -> set[str]:
            edges = [
                edge
                for value in values
                for edge in self._edges.get((value, relation), ())
                if edge.split != without and (edge.type == "rule") == by_rule
            ]
            used.extend(edges)
            stated = {o for s, r, o in query.premises if r == relation and s in values}
            return {edge.value for edge in edges} | stated

        if structure == "cc":
            first, second = query.subjects
            shared = (step([first], each) & step([second], each) for each in query.relations)
            answers = set().union(*shared)
            return _Proof(answers, {edge.value for edge in used} - answers, used)

        reached, bridges = set(query.subjects), set()
        for relation in query.relations[:-1]:
            reached = step(reached, relation)
            bridges |= reached
        answers = step(reached, query.relations[-1], structure in _ENDS_IN_A_RULE)
        answers -= set(query.excluded)
        if query.candidates:
            left = set(query.candidates) - set(query.excluded)
            answers = left if len(left) == 1 else answers & left
        return _Proof(answers, bridges, used)


def wording_fault(wording: str, answer: str, bridges: Iterable[str], query: Query) -> str | None:
    if not all(mentions(wording, subject) for subject in query.subjects):
        return "it does not name its subject"
    listed = [*query.candidates, *query.excluded, *(rule[0] for rule in query.premises)]
    rest = wording
    for value in sorted(listed, key=len, reverse=True):
        if value not in wording:
            return "it does not list its candidates"
        rest = rest.replace(value, " | ", 1)
    if mentions(rest, answer):
        return "the answer is in the wording"
    for bridge in bridges:
        if mentions(rest, bridge) or any(mentions(bridge, each) for each in query.subjects):
            return "the bridge is in the wording"
    return None


def imbalance(questions: Iterable[Question]) -> str | None:
    """Whether a place in a list, or a listed value, is the right one more often than by luck."""
    listed: Counter[str] = Counter()
    right: Counter[str] = Counter()
    chance = 0.0
    for question in questions:
        if '"candidates"' not in question.query:
            continue
        query = Query.from_json(question.query)
        chance = max(chance, 1 / len(query.candidates))
        paired = {rule[2]: rule[0] for rule in query.premises}
        for place, value in enumerate(sorted(query.candidates, key=question.question.find), 1):
            for guess in (f"place {place}", f"'{paired.get(value, value)}'"):
                listed[f"{guess} in {question.structure}"] += 1
                right[f"{guess} in {question.structure}"] += value == question.answer
    for guess, count in listed.items():
        if binom.sf(right[guess] - 1, count, chance) * len(listed) < _IMBALANCE_LEVEL:
            return f"{guess} is right {right[guess]} times in {count}"
    return None
