"""`cc`: two people share either a birth city or an employer, and the question asks what."""

import math
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from lacuna_builders import templates
from lacuna_builders.questions.problem import Problem, conclusion
from lacuna_builders.questions.query import Query
from lacuna_builders.world.people import Person
from lacuna_builders.world.world import World, best_guess


def pose(world: World, people: Sequence[Person], rng: Random) -> Iterator[Problem]:
    """Pose as many problems as there are people, if enough pairs exist. No pair comes twice.

    Secrets are independent, so the pairs are found among them and never arranged.
    """
    fields = [name for name, field in world.fields.items() if "cc" in field.structures]
    holders = defaultdict(list)
    for person in rng.sample(people, len(people)):
        for name in fields:
            if name in person.facts:
                holders[name, person.facts[name].object].append(person)

    pairs: dict[frozenset[str], tuple[str, list[str], list[Person]]] = {}
    for distance in range(1, max(map(len, holders.values()), default=0)):
        if len(pairs) >= len(people):
            break
        found = [
            (shared, compared, rng.sample(pair, 2))
            for (shared, _), group in holders.items()
            for pair in zip(group, group[distance:], strict=False)
            if (compared := _compared(fields, shared, *pair))
        ]
        for each in rng.sample(found, len(found)):
            pairs.setdefault(frozenset(person.id for person in each[2]), each)

    guesses: dict[tuple[str, ...], tuple[list[str], float]] = {}
    for shared, compared, (person, other) in list(pairs.values())[: len(people)]:
        if tuple(compared) not in guesses:
            guesses[tuple(compared)] = _options_and_chance(world, compared)
        options, chance = guesses[tuple(compared)]
        labels = " or ".join(map(templates.label, compared))
        steps = [templates.statement(each.facts[f]) for f in compared for each in (person, other)]
        yield Problem(
            person=person,
            secret_field=shared,
            query=Query([person.name, other.name], compared),
            phrasings=templates.phrasings("cc"),
            slots={"subject": person.name, "other": other.name, "labels": labels},
            steps=[*steps, conclusion(person.facts[shared].object)],
            answer=person.facts[shared].object,
            options=options,
            chance=chance,
        )


def _compared(fields: list[str], shared: str, person: Person, other: Person) -> list[str]:
    """The shared field, and one in which the two differ if they have another. In a fixed order."""
    both = [name for name in fields if name in person.facts and name in other.facts]
    differing = [name for name in both if person.facts[name].object != other.facts[name].object]
    if len(both) > 1 and not differing:
        return []
    return [name for name in both if name in (shared, *differing[:1])]


def _options_and_chance(world: World, compared: list[str]) -> tuple[list[str], float]:
    """List the values that could be shared, and the chance of guessing the right one."""
    # A value is shared as often as the square of its frequency, where the other field is not.
    shares = [
        {value: (count / counts.total()) ** 2 for value, count in counts.items()}
        for counts in (world.fields[name].counts for name in compared)
    ]
    weights: Counter[str] = Counter()
    for these, others in zip(shares, reversed(shares), strict=True):
        elsewhere = math.fsum(others.values()) if len(shares) > 1 else 0
        for value, share in these.items():
            weights[value] += round(1e12 * share * (1 - elsewhere))
    return list(weights), best_guess(weights, closed=True)
