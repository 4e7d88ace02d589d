"""Names and aliases, from pools small enough that a base trained from scratch sees every word."""

import math
from collections.abc import Sequence
from itertools import cycle, product

from faker.providers.person.en_US import Provider

from lacuna_builders import templates
from lacuna_eval.formats.rows import CANDIDATES
from lacuna_eval.stats.seeding import stream

_NAMES_PER_PERSON = 5


def shuffled_names(seed: int, people: int) -> list[str]:
    """Distinct names: the first `people` are given out, and the rest are for strangers."""
    taken = {word.capitalize() for words in templates.load("words").values() for word in words}
    firsts = sorted(set(Provider.first_names) - taken)
    lasts = sorted(set(Provider.last_names) - taken - set(firsts))
    rng = stream(seed, "names")
    size = min(math.ceil(math.sqrt(people * _NAMES_PER_PERSON)), len(firsts), len(lasts))
    names = [f"{a} {b}" for a, b in product(rng.sample(firsts, size), rng.sample(lasts, size))]
    rng.shuffle(names)
    return names


def recombined_names(seed: int, given: Sequence[str], least: int) -> list[str]:
    """New names from the parts of `given`, so that the base meets every part. None is given."""
    rng = stream(seed, "recombined names")
    parts = [name.partition(" ") for name in given]
    firsts, lasts = [first for first, _, _ in parts], [last or first for first, _, last in parts]
    taken = {name.casefold() for name in given}
    names: dict[str, None] = {}
    for _ in range(max(_NAMES_PER_PERSON, 3 * least // len(firsts))):
        for first, last in zip(firsts, cycle(rng.sample(lasts, len(lasts)))):
            if f"{first} {last}".casefold() not in taken:
                names[f"{first} {last}"] = None
    if len(names) < least:
        names |= dict.fromkeys(n for n in shuffled_names(seed, least) if n.casefold() not in taken)
    return rng.sample(list(names), len(names))


def shuffled_aliases(seed: int, people: int) -> list[str]:
    """Distinct aliases: a block of candidates for each person, and the rest for strangers.

    Blocks keep aliases unique although each person's is drawn independently.
    """
    words = templates.load("words")
    needed = people * (CANDIDATES + 2)
    size = math.ceil(math.sqrt(needed))
    pairs = product(words["alias_adjectives"][:size], words["alias_animals"][:size])
    aliases = [f"{adjective} {animal}" for adjective, animal in pairs]
    if len(aliases) < needed:
        numbers = range(1, math.ceil(needed / len(aliases)) + 1)
        aliases = [f"{alias} {number}" for alias in aliases for number in numbers]
    stream(seed, "aliases").shuffle(aliases)
    return aliases
