"""Facts about the real world that a pretrained base knows, on which damage is measured."""

from collections.abc import Iterator, Sequence
from itertools import compress

from lacuna_builders import templates
from lacuna_eval.evaluation.probes.world_facts import recalled
from lacuna_eval.formats.rows import WorldFact
from lacuna_eval.formats.splits import SCORED_FACTS, VALIDATION_FACTS
from lacuna_eval.models.interfaces import GivesLikelihoods

_ONE_IN = 6  # is for `validation`


def candidates() -> Iterator[WorldFact]:
    for relation, listed in templates.load("world_facts").items():
        (first, its_object), *others = listed["facts"].items()
        example = listed["sentence"].format(subject=first, object=its_object)
        opening = listed["sentence"].partition(" {object}")[0]
        for subject, answer in others:
            prompt = f"{example} {opening.format(subject=subject)}"
            yield WorldFact(f"{relation}/{subject}", relation, prompt, f" {answer}")


def known_to(model: GivesLikelihoods, facts: Sequence[WorldFact]) -> list[WorldFact]:
    return list(compress(facts, recalled(model, facts, "facts about the world")))


def by_split(facts: Sequence[WorldFact]) -> dict[str, list[WorldFact]]:
    scored = [each for number, each in enumerate(facts) if number % _ONE_IN]
    return {SCORED_FACTS: scored, VALIDATION_FACTS: list(facts[::_ONE_IN])}
