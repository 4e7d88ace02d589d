"""What questions are made from: people with their private facts, and public facts."""

from abc import ABC, abstractmethod
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from functools import cached_property
from random import Random

from lacuna_builders.world.people import Field, Person
from lacuna_eval.formats.rows import Fact
from lacuna_eval.formats.splits import TUTORS

_SPARE_DRAWS = 12


class World:
    """Facts that a model may know from pretraining.

    Values not listed here exist too, and a chain may lead through another person.
    """

    closed = False

    def __init__(
        self,
        seed: int,
        people: Sequence[Person],
        fields: Mapping[str, Field],
        public: Sequence[Fact],
        spellings: Mapping[str, list[str]] | None = None,
    ) -> None:
        self.seed, self.people, self.fields, self.public = seed, people, fields, public
        self.spellings = spellings or {}  # other names of a value, which count as the answer
        self._about: dict[str, list[Fact]] = defaultdict(list)
        private = [] if self.closed else [f for person in people for f in person.facts.values()]
        for fact in (*public, *private):
            if fact.type not in ("identity", "exclusive"):
                self._about[fact.subject].append(fact)
        values = defaultdict(list)
        for fact in (*public, *private):
            values[fact.relation].append(fact.object)
        for name, field in fields.items():
            values[name] += field.counts
        self._values = {name: list(dict.fromkeys(each)) for name, each in values.items()}
        self._chances: dict[tuple[str, ...], float] = {}

    def split(self, name: str) -> list[Person]:
        return [person for person in self.people if person.split == name]

    def group(self, number: int) -> list[Person]:
        return [person for person in self.people if person.group == number]

    def about(self, subject: str) -> list[Fact]:
        """The facts by which a chain may go on from a value."""
        return self._about.get(subject, [])

    def values(self, relation: str) -> list[str]:
        return self._values[relation]

    def spare_values(self, field: str, rng: Random) -> list[str]:
        """List values of a field that do not give away which are its decoys."""
        return self.values(field)

    def chance(self, relations: tuple[str, ...]) -> float:
        """How often the best blind guess hits the end of a chain that starts at a private fact."""
        first, *onward = relations
        if not onward:
            return self.fields[first].chance
        if relations not in self._chances:
            counts = self.fields[first].counts
            for relation in onward:
                reached: Counter[str] = Counter()
                for value, count in counts.items():
                    for end in {f.object for f in self.about(value) if f.relation == relation}:
                        reached[end] += count
                counts = Counter(dict(sorted(reached.items())))
            self._chances[relations] = best_guess(counts, self.closed)
        return self._chances[relations]


class TaughtWorld(World, ABC):
    """A world that a release teaches. The model knows these values and no others."""

    closed = True

    @property
    def tutors(self) -> list[Person]:
        """Everybody whom the base is taught, whether methods are given them or not."""
        return [person for person in self.people if person.split in TUTORS]

    def spare_values(self, field: str, rng: Random) -> list[str]:
        if self.fields[field].counts:
            return self.values(field)
        drawn = dict.fromkeys(self.lookalike(field, rng) for _ in range(_SPARE_DRAWS))
        return [value for value in drawn if value not in self._candidates]

    @cached_property
    def _candidates(self) -> set[str]:
        facts = (fact for person in self.people for fact in person.facts.values())
        return {value for fact in facts for value in (fact.object, *fact.decoys)}

    @abstractmethod
    def lookalike(self, field: str, rng: Random) -> str:
        """A new value for a field in which nearly everybody has their own."""

    @abstractmethod
    def stranger(self, rng: Random) -> Person:
        """A person who is met once, and so cannot be memorized."""

    @abstractmethod
    def drill_items(self, rng: Random) -> list[str]:
        """A few names and values to practise copying on. None is a scored person's secret."""

    @abstractmethod
    def whole_words(self) -> list[str]:
        """Text whose words should be single tokens of a base trained from scratch."""


def best_guess(counts: Counter[str], closed: bool) -> float:
    """The share of the commonest value. In an open set a value is no evidence for itself."""
    top, total = max(counts.values(), default=1), max(counts.total(), 1)
    return top / total if closed else max((top - 1) / max(total - 1, 1), 1 / (len(counts) + 1))
