"""`mt`: a guild's members were born outside a region, and this person was born inside it."""

from collections.abc import Iterator, Sequence
from random import Random

from lacuna_builders import templates
from lacuna_builders.questions.candidates import LISTED, balanced_lists
from lacuna_builders.questions.problem import Problem, chain, conclusion, denies, two_hops
from lacuna_builders.questions.query import Query
from lacuna_builders.world.people import Person
from lacuna_builders.world.world import World

_SUPPOSED = "refused_by"


def pose(world: World, people: Sequence[Person], rng: Random) -> Iterator[Problem]:
    problems = [problem for person in people for problem in _by_known_rules(world, person)]
    # A base that we train has only practised the rules that it was taught.
    yield from problems
    if not (problems or world.closed):
        yield from _by_supposed_rules(world, people, rng)


def _by_known_rules(world: World, person: Person) -> Iterator[Problem]:
    for first, second in two_hops(world, person):
        if denies(second):
            yield chain(world, "mt", person, [first, second])
        elif second.type != "rule":
            for rule in filter(denies, world.about(second.object)):
                yield chain(world, "mt", person, [first, second, rule])


def _by_supposed_rules(world: World, people: Sequence[Person], rng: Random) -> Iterator[Problem]:
    form = templates.load("phrasings")["supposed_rule"]
    for name in (name for name, field in world.fields.items() if "ds" in field.structures):
        for person, listed in balanced_lists(world, people, name, rng):
            guilds = rng.sample(templates.load("words")["guilds"], LISTED)
            rules = dict(zip(listed, guilds, strict=True))
            stated = "; ".join(form.format(guild=g, value=value) for value, g in rules.items())
            premises = [[value, _SUPPOSED, guild] for value, guild in rules.items()]
            answer = rules[person.facts[name].object]
            yield Problem(
                person=person,
                secret_field=name,
                query=Query([person.name], [name, _SUPPOSED], guilds, premises=premises),
                phrasings=templates.phrasings("mt", "supposed"),
                slots={"subject": person.name, "label": templates.label(name), "rules": stated},
                steps=[templates.statement(person.facts[name]), conclusion(answer)],
                answer=answer,
                options=guilds,
                chance=1 / LISTED,
            )
