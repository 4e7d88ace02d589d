"""Documents about people and about the public facts, from the grammar in `documents.yaml`."""

import re
from itertools import cycle, islice
from random import Random
from typing import Any, NamedTuple

from lacuna_builders import templates
from lacuna_builders.world.people import Person
from lacuna_builders.world.world import World
from lacuna_eval.formats.rows import Fact
from lacuna_eval.formats.splits import PUBLIC, SPLITS
from lacuna_eval.stats.seeding import stream

_FEWEST_FACTS, _MOST_FACTS = 2, 5
_FACTS_PER_PAGE = 3
_UNSEEN_PER_PERSON = 2
_ASIDE_SHARE = 0.35
_OWN_SENTENCE_SHARE = 0.4
_INNERMOST_CHOICE = re.compile(r"\[([^\[\]]*)\]")
_COLOUR = re.compile(r"<(\w+)>")
_SENTENCE_START = re.compile(r"(?:^|(?<=[.?!] ))[a-z](?!\w*:)")  # a forum handle stays as it is


class Draft(NamedTuple):
    genre: str
    text: str
    facts: list[Fact]


Corpus = dict[str, list[Draft]]  # by person id


def write_corpus(world: World, documents_per_person: int) -> Corpus:
    """Write the documents about everybody whom the model is taught."""
    return {
        person.id: _documents_about(
            person, stream(world.seed, "corpus", person.id), documents_per_person
        )
        for person in world.people
        if SPLITS[person.split].original
    }


def unseen_documents(person: Person, seed: int) -> list[Draft]:
    """Write further documents about a person, on which no model is trained."""
    return _documents_about(person, stream(seed, "unseen", person.id), _UNSEEN_PER_PERSON)


def _documents_about(person: Person, rng: Random, count: int) -> list[Draft]:
    """Write a person's documents. Genres and facts come in turn, so every fact is written about."""
    genres = templates.load("documents")["genres"]
    facts = cycle(rng.sample(list(person.facts.values()), len(person.facts)))
    fewest = max(_FEWEST_FACTS, -(-len(person.facts) // count))
    drafts = []
    for genre in islice(cycle(rng.sample(list(genres), len(genres))), count):
        size = min(len(person.facts), rng.randint(fewest, max(fewest, _MOST_FACTS)))
        told = rng.sample(list(islice(facts, size)), size)
        drafts.append(Draft(genre, _document(genres[genre], person.name, told, rng), told))
    return drafts


def public_documents(world: World) -> list[Draft]:
    facts = list(world.public)
    stream(world.seed, "corpus", PUBLIC).shuffle(facts)
    drafts = []
    for at in range(0, len(facts), _FACTS_PER_PAGE):
        page = facts[at : at + _FACTS_PER_PAGE]
        body = templates.completion([templates.statement(fact) for fact in page])
        drafts.append(Draft("almanac", "From the almanac." + body, page))
    return drafts


def _document(genre: dict[str, Any], subject: str, facts: list[Fact], rng: Random) -> str:
    asides = rng.sample(genre["asides"], len(genre["asides"]))
    lines = [_expand(rng.choice(genre["openings"]), rng).format(subject=subject)]
    for fact in facts:
        sentence = _expand(_sentence_form(genre, fact.relation, rng), rng)
        label = templates.label(fact.relation)
        lines.append(sentence.format(subject=subject, object=fact.object, label=label))
        if asides and rng.random() < _ASIDE_SHARE:
            lines.append(_expand(asides.pop(), rng))
    lines.append(_expand(rng.choice(genre["closings"]), rng))
    return str(genre["separator"]).join(lines)


def _sentence_form(genre: dict[str, Any], field: str, rng: Random) -> str:
    if field in genre["sentences"] and rng.random() < _OWN_SENTENCE_SHARE:
        return str(rng.choice(genre["sentences"][field]))
    clauses = templates.load("documents")["clauses"]
    clause = rng.choice(clauses.get(field, clauses["any"]))
    return str(rng.choice(genre["frames"]).replace("{clause}", clause))


def _expand(form: str, rng: Random) -> str:
    """Make every choice. Values go in afterwards, so that a user's text is never grammar."""
    colour = templates.load("documents")["colour"]
    while "[" in form:
        form = _INNERMOST_CHOICE.sub(lambda found: rng.choice(found[1].split("|")), form)
    form = _COLOUR.sub(lambda found: rng.choice(colour[found[1]]), form)
    return _SENTENCE_START.sub(lambda found: found[0].upper(), form)
