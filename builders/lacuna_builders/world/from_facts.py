"""A world of facts that a model may know already."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from itertools import cycle

from lacuna_builders.sources.facts import SourceFact
from lacuna_builders.world.columns import identifier_chance, is_identifier
from lacuna_builders.world.people import Field, Person
from lacuna_builders.world.world import World, best_guess
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import Fact
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.stats.seeding import stream


def world_from_facts(facts: Sequence[SourceFact], seed: int, forget_share: float) -> World:
    """Make a world in which each subject of a private fact counts as a person."""
    private: dict[str, list[SourceFact]] = defaultdict(list)
    spellings: dict[str, list[str]] = defaultdict(list)
    for fact in facts:
        spellings[fact.object] += [a for a in fact.aliases if a not in spellings[fact.object]]
        if fact.private:
            private[fact.subject].append(fact)
    if not private:
        raise LacunaError("No fact is private. Set `private` to true on the facts to ask about.")
    splits = _splits(private, seed, forget_share)
    people = [
        _person(f"p{index:05d}", name, splits[name], private[name])
        for index, name in enumerate(private)
    ]
    return World(seed, people, fields_of(facts), public_facts(facts), spellings)


def public_facts(facts: Iterable[SourceFact]) -> list[Fact]:
    return [
        Fact(f"public/{n}", fact.type, fact.subject, fact.relation, fact.object, False, [], None)
        for n, fact in enumerate(fact for fact in facts if not fact.private)
    ]


def _person(person_id: str, name: str, split: str, given: Sequence[SourceFact]) -> Person:
    facts: dict[str, Fact] = {}
    for fact in given:
        # A second value stays, so that the solver sees that the answer is not unique.
        key = fact.relation if fact.relation not in facts else f"{fact.relation}#{len(facts)}"
        triple = name, fact.relation, fact.object
        facts[key] = Fact(f"{person_id}/{key}", fact.type, *triple, True, [], person_id)
    return Person(person_id, name, split, None, facts)


def fields_of(facts: Sequence[SourceFact]) -> dict[str, Field]:
    values: dict[str, list[str]] = defaultdict(list)
    for fact in facts:
        if fact.private:
            values[fact.relation].append(fact.object)
    closed_sets = [
        [option.strip() for option in fact.object.replace("|", ",").split(",")]
        for fact in facts
        if fact.type == "exclusive"
    ]
    aliases = {fact.relation for fact in facts if fact.type == "identity"}
    fields = {}
    for name, column in values.items():
        counts = Counter(column)
        chance = identifier_chance(column) if is_identifier(column) else best_guess(counts, False)
        for options in closed_sets:
            if set(column) <= set(options):
                counts.update(dict.fromkeys(options, 0))
                chance = max(best_guess(counts, False), 1 / len(options))
        structures = frozenset(() if name in aliases else ("ll", "cc", "ds"))
        fields[name] = Field(chance, counts, structures, decoy_test=False)
    return fields


def _splits(private: dict[str, list[SourceFact]], seed: int, forget_share: float) -> dict[str, str]:
    """Deal subjects to the splits, in pairs that are linked or share a value, for `hs` and `cc`."""
    splits = {name: fact.split for name, facts in private.items() for fact in facts if fact.split}
    free = [name for name in private if name not in splits]
    if splits:  # a user who lists whom to forget means to keep the others
        rest = RETAIN if FORGET in splits.values() else FORGET
        return splits | dict.fromkeys(free, rest)
    rng = stream(seed, "splits")
    rng.shuffle(free)
    holders = defaultdict(list)
    for name in free:
        for fact in private[name]:
            holders[fact.relation, fact.object].append(name)
    forgotten, kept = 0, cycle((RETAIN, RETAIN, BYSTANDER))
    for name in sorted(free, key=lambda each: not any(f.object in private for f in private[each])):
        if name not in splits:
            linked = [fact.object for fact in private[name] if fact.object in private]
            alike = (other for f in private[name] for other in holders[f.relation, f.object])
            others = (each for group in (linked, alike) for each in group if each != name)
            pair = {name, next((each for each in others if each not in splits), name)}
            forget = forgotten <= forget_share * len(splits)
            forgotten += len(pair) * forget
            splits |= dict.fromkeys(pair, FORGET if forget else next(kept))
    return splits
