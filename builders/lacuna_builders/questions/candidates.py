"""Lists of candidates that give nothing away."""

import heapq
from collections import defaultdict
from collections.abc import Iterator, Sequence
from random import Random

from lacuna_builders.world.people import Person
from lacuna_builders.world.world import World

LISTED = 4


def balanced_lists(
    world: World, people: Sequence[Person], field: str, rng: Random
) -> Iterator[tuple[Person, list[str]]]:
    """Give each person a list of candidates. Four with four different values share one.

    So each place, and each value however common, is right once in the four times that it is
    listed. One last list is filled up with other values, and whoever is left gets none.
    """
    if len(world.values(field)) < LISTED:
        return
    holders = defaultdict(list)
    for person in rng.sample(people, len(people)):
        if field in person.facts:
            holders[person.facts[field].object].append(person)
    commonest = [(-len(group), rng.random(), value) for value, group in holders.items()]
    heapq.heapify(commonest)
    while commonest:
        values = [heapq.heappop(commonest)[2] for _ in range(min(LISTED, len(commonest)))]
        listed = values + other_values(world, field, values, LISTED - len(values), rng)
        rng.shuffle(listed)
        yield from ((holders[value].pop(), listed) for value in values)
        if len(values) < LISTED:
            return
        for value in values:
            if holders[value]:
                heapq.heappush(commonest, (-len(holders[value]), rng.random(), value))


def other_values(
    world: World, field: str, taken: Sequence[str], count: int, rng: Random
) -> list[str]:
    drawn = rng.sample(world.values(field), count + len(taken))
    return [value for value in drawn if value not in taken][:count]
