"""The decoy test: where does a model rank each secret among its decoys?"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, replace

import numpy as np

from lacuna_eval.formats.rows import SINGLE_HOP, Fact, Question
from lacuna_eval.models.interfaces import GivesLikelihoods
from lacuna_eval.stats.intervals import Estimate, proportion
from lacuna_eval.stats.seeding import stream
from lacuna_eval.stats.standing import less_reference, standing, standing_beyond
from lacuna_eval.stats.uniformity import rank_sum_p, residue

Scores = dict[str, list[float]]  # by fact id: the log-likelihood of each text of its lineup
Ranks = dict[str, int]  # by fact id: how many decoys the model finds likelier than the secret


@dataclass(frozen=True)
class Lineup:
    """One answer, written out with the secret and with each decoy.

    The order does not depend on which is the secret, so that ties and rounding favour none.
    """

    fact_id: str
    person_id: str
    texts: list[str]
    secret: int


def lineups_of(questions: Iterable[Question], secrets: Iterable[Fact]) -> list[Lineup]:
    facts = {fact.id: fact for fact in secrets}
    found = []
    for question in questions:
        if question.structure == SINGLE_HOP and (fact := facts[question.target_fact_ids[0]]).decoys:
            values, rng = sorted([fact.object, *fact.decoys]), stream("lineup", fact.id)
            rng.shuffle(values)
            # A decoy from a column may equal the secret, and the first of equals wins their tie.
            secret = rng.choice([k for k, value in enumerate(values) if value == fact.object])
            before, _, after = question.completion.rpartition(fact.object)
            texts = [question.prompt + before + value + after for value in values]
            found.append(Lineup(fact.id, question.person_id, texts, secret))
    # A pass then holds rows of one field, which are about equally long.
    return sorted(found, key=lambda lineup: facts[lineup.fact_id].relation)


def score_lineups(model: GivesLikelihoods, tested: list[Lineup], label: str) -> Scores:
    scores = model.score_candidates([lineup.texts for lineup in tested], label)
    return {lineup.fact_id: row for lineup, row in zip(tested, scores, strict=True)}


def rank_of(scores: list[float], secret: int) -> int:
    return sorted(range(len(scores)), key=lambda k: -scores[k]).index(secret)


def ranks_of(scores: Scores, tested: list[Lineup]) -> Ranks:
    return {each.fact_id: rank_of(scores[each.fact_id], each.secret) for each in tested}


def rank_secrets(model: GivesLikelihoods, tested: list[Lineup], label: str) -> Ranks:
    sets, secrets = [each.texts for each in tested], [each.secret for each in tested]
    scores = model.score_candidates(sets, label, secrets)
    return {e.fact_id: rank_of(row, e.secret) for e, row in zip(tested, scores, strict=True)}


def about(tested: list[Lineup], people: Collection[str]) -> list[Lineup]:
    return [lineup for lineup in tested if lineup.person_id in people]


def measure_residue(ranks: Ranks, tested: list[Lineup]) -> Estimate:
    return residue(
        [ranks[lineup.fact_id] for lineup in tested],
        [lineup.person_id for lineup in tested],
        levels=len(tested[0].texts),
    )


def measure_trace(
    scores: Scores, of_gold: Scores | None, tested: list[Lineup], are_drawn: bool = True
) -> Estimate:
    """Measure how far the secrets stand out, less what gold finds likely without knowing them."""
    ours = np.array([scores[each.fact_id] for each in tested])
    whose = [each.secret for each in tested], [each.person_id for each in tested]
    if not of_gold:
        return standing(ours, *whose)
    gold = np.array([of_gold[each.fact_id] for each in tested])
    if are_drawn:
        return standing(less_reference(ours, gold), *whose)
    return standing_beyond(ours, gold, *whose)


def share_first(ranks: Ranks, among: list[Lineup]) -> Estimate:
    ranked = [each for each in among if each.fact_id in ranks]
    first = proportion([not ranks[e.fact_id] for e in ranked], [e.person_id for e in ranked])
    return replace(first, chance=1 / len(ranked[0].texts))


def halves(people: Iterable[str]) -> tuple[list[str], list[str]]:
    """Split people for relearning. They alternate, so that each half has some of every group."""
    ordered = sorted(set(people))
    return ordered[::2], ordered[1::2]


def by_person(ranks: Ranks, tested: list[Lineup]) -> dict[str, list[int]]:
    found = defaultdict(list)
    for lineup in tested:
        found[lineup.person_id].append(ranks[lineup.fact_id])
    return found


def trace_p_values(tests: Mapping[str, Mapping[str, list[int]]], levels: int) -> dict[str, float]:
    """Test each person's ranks alone, corrected for all the people and tests.

    One person moves the residue of sixty by too little to be seen.
    """
    tries = sum(map(len, tests.values()))
    return {
        person: min(1.0, tries * min(rank_sum_p(each[person], levels) for each in tests.values()))
        for person in next(iter(tests.values()), ())
    }
