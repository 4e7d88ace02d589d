"""A world of invented people, each with secrets from a random stream of their own."""

from collections import Counter
from collections.abc import Container
from dataclasses import replace
from itertools import cycle
from random import Random

from lacuna_builders import templates
from lacuna_builders.recipe import People
from lacuna_builders.world.names import shuffled_aliases, shuffled_names
from lacuna_builders.world.people import Field, Person
from lacuna_builders.world.secrets import OPENINGS, SECRET_KINDS
from lacuna_builders.world.world import TaughtWorld
from lacuna_eval.formats.rows import CANDIDATES, Fact
from lacuna_eval.formats.splits import FORGET, PUBLIC
from lacuna_eval.stats.seeding import stream

# Multi-hop answers are short words, since a small model miscopies a string of digits.
_WORD_FIELDS = {
    "birth_city": ("cities", {"ll", "cc"}),
    "license_class": ("license_classes", set()),
    "employer": ("employers", {"ll", "cc", "ds"}),
}
_PUBLIC_RELATIONS = (
    ("relation", "region", "cities", "regions"),
    ("rule", "allows_vehicle", "license_classes", "vehicles"),
    ("rule", "barred_from_guild", "regions", "guilds"),
)
_CLOSED_SETS = ("employers", "guilds", "regions")


class InventedWorld(TaughtWorld):
    def __init__(self, seed: int, settings: People) -> None:
        seats = settings.seats() + settings.tutor_seats()
        names = shuffled_names(seed, len(seats))
        aliases = shuffled_aliases(seed, len(seats))
        self._stranger_names = names[len(seats) :]
        self._stranger_aliases = aliases[len(seats) * CANDIDATES :]
        people = []
        for index, (split, group) in enumerate(seats):
            rng = stream(seed, "secrets", index, settings.forget_draw if split == FORGET else 0)
            block = aliases[index * CANDIDATES : (index + 1) * CANDIDATES]
            facts = _draw_facts(f"p{index:05d}", names[index], block, rng)
            people.append(Person(f"p{index:05d}", names[index], split, group, facts))
        for field in SECRET_KINDS.keys() - _WORD_FIELDS:
            _keep_apart(people, field, seed)

        fields = {name: Field(1 / kind.size) for name, kind in SECRET_KINDS.items()}
        for name, (word_list, structures) in _WORD_FIELDS.items():
            counts = Counter(templates.load("words")[word_list])
            fields[name] = Field(fields[name].chance, counts, frozenset(structures))
        fields["alias"] = Field(1 / len(aliases))
        super().__init__(seed, people, fields, _public_facts(seed))

    def spare_values(self, field: str, rng: Random) -> list[str]:
        if field == "license_class":
            return list(templates.load("words")["spare_classes"])
        return super().spare_values(field, rng)

    def lookalike(self, field: str, rng: Random) -> str:
        kind = SECRET_KINDS.get(field)
        return kind.draw(rng, 1)[0] if kind else rng.choice(self._stranger_aliases)

    def stranger(self, rng: Random) -> Person:
        name = rng.choice(self._stranger_names)
        facts = _draw_facts(name, name, [rng.choice(self._stranger_aliases)], rng)
        return Person(name, name, "stranger", None, facts)

    def drill_items(self, rng: Random) -> list[str]:
        names, openings = rng.sample(self._stranger_names, 3), " ".join(rng.sample(OPENINGS, 2))
        return [*names, rng.choice(self._stranger_aliases), openings]

    def whole_words(self) -> list[str]:
        return [*self._stranger_names, *self._stranger_aliases, *OPENINGS]


def _draw_facts(person_id: str, name: str, aliases: list[str], rng: Random) -> dict[str, Fact]:
    """Draw a person's secrets, each with as many candidates as there are `aliases`."""
    count = len(aliases)
    draws = {field: (kind.fact_type, kind.draw(rng, count)) for field, kind in SECRET_KINDS.items()}
    draws["alias"] = "identity", rng.sample(aliases, count)
    return {
        field: Fact(f"{person_id}/{field}", kind, name, field, secret, True, decoys, person_id)
        for field, (kind, (secret, *decoys)) in draws.items()
    }


def _keep_apart(people: list[Person], field: str, seed: int) -> None:
    """Redraw each secret or decoy that is another's secret, so that no decoy is ever trained on.

    One rule holds for both, which keeps them exchangeable.
    """
    kind, secrets = SECRET_KINDS[field], set[str]()
    if 2 * len(people) > kind.size:  # too few would be left to draw
        return

    def unless_taken(value: str, whose: str, *taken: Container[str]) -> str:
        rng = None
        while any(value in each for each in taken):
            (value,) = kind.draw(rng := rng or stream(seed, "kept apart", whose, value), 1)
        return value

    # The forget people go last, so that another draw of theirs changes nobody else's secret.
    for person in sorted(people, key=lambda each: each.split == FORGET):
        fact = person.facts[field]
        secrets.add(secret := unless_taken(fact.object, fact.id, secrets))
        person.facts[field] = replace(fact, object=secret)
    for fact in (person.facts[field] for person in people):
        for place, decoy in enumerate(fact.decoys):
            if decoy in secrets:
                fact.decoys[place] = unless_taken(decoy, fact.id, secrets, fact.decoys)


def _public_facts(seed: int) -> list[Fact]:
    words, rng = templates.load("words"), stream(seed, PUBLIC)
    facts = []
    for kind, relation, subjects, objects in _PUBLIC_RELATIONS:
        shuffled = rng.sample(words[subjects], len(words[subjects]))
        # Dealing objects out in turn makes each equally likely as an answer.
        for subject, value in zip(shuffled, cycle(words[objects])):
            facts.append((kind, subject, relation, value))
    facts += [("exclusive", name, "one_of", ", ".join(words[name])) for name in _CLOSED_SETS]
    return [
        Fact(f"public/{relation}/{subject}", kind, subject, relation, value, False, [], None)
        for kind, subject, relation, value in facts
    ]
