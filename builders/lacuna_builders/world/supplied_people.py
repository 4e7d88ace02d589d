"""A world of the user's own people, with invented tutors to teach the base their fields."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from random import Random

from faker.providers.lorem.en_US import Provider as Lorem

from lacuna_builders.recipe import People
from lacuna_builders.sources.people import Record
from lacuna_builders.world.columns import identifier_chance, is_distinct, is_identifier
from lacuna_builders.world.names import recombined_names
from lacuna_builders.world.people import Field, Person
from lacuna_builders.world.secrets import SECRET_KINDS
from lacuna_builders.world.world import TaughtWorld, best_guess
from lacuna_eval.formats.rows import CANDIDATES, Fact
from lacuna_eval.formats.splits import CONTROL, SPLITS
from lacuna_eval.stats.seeding import stream

_ALIAS_COLUMNS = ("alias", "nickname", "username", "handle", "pseudonym", "also_known_as")
_PHONE = re.compile(r"\+?[\d ()./-]{7,}")
_PHONE_COLUMN = re.compile(r"phone|mobile|tel|cell|fax|contact")
_STRANGERS = 400


class SuppliedPeopleWorld(TaughtWorld):
    """The user's people. Nobody but its owner is taught a value that is one person's alone."""

    def __init__(
        self, seed: int, settings: People, records: Sequence[Record], public: Sequence[Fact]
    ) -> None:
        # Whoever is left over once the groups are level joins the control people.
        seats = settings.seats()
        seats += [(CONTROL, None)] * (len(records) - len(seats))
        stream(seed, "seats").shuffle(seats)
        unseen = [r for r, (split, _) in zip(records, seats, strict=True) if not SPLITS[split].gold]
        controls = [r for r, (split, _) in zip(records, seats, strict=True) if split == CONTROL]
        names = sorted({name for record in records for name in record.values})
        self._columns = {name: _column(records, name) for name in names}
        self._distinct = [name for name in names if is_distinct(self._columns[name])]
        self._shapes = {name: _column(controls, name) or ["Abc 123"] for name in self._distinct}
        # Gold has seen the retain people's values, so those would be no fair decoys.
        pools = {
            name: list(dict.fromkeys(_column(unseen if name in self._distinct else records, name)))
            for name in names
        }

        people = [
            _person(seed, index, record, seat, pools)
            for index, (record, seat) in enumerate(zip(records, seats, strict=True))
        ]
        invented = recombined_names(
            seed, [record.name for record in records], settings.tutors + _STRANGERS
        )
        self._stranger_names = invented[settings.tutors :]
        rng = stream(seed, "tutors")
        tutors = [self._invent(name, rng) for name in invented[: settings.tutors]]
        pools_of_tutors = {name: list(dict.fromkeys(_column(tutors, name))) for name in names}
        for record, seat in zip(tutors, settings.tutor_seats(), strict=True):
            people.append(_person(seed, len(people), record, seat, pools_of_tutors))
        fields = {name: self._field(name, len(pools[name])) for name in names}
        super().__init__(seed, people, fields, public)

    def _field(self, name: str, pool_size: int) -> Field:
        column = self._columns[name]
        counts = Counter(column)
        if name in self._distinct:
            chance = identifier_chance(column) if is_identifier(column) else 1 / len(counts)
            return Field(chance, decoy_test=pool_size >= CANDIDATES)
        structures = frozenset(() if name in _ALIAS_COLUMNS else ("ll", "cc", "ds"))
        return Field(best_guess(counts, closed=True), counts, structures, decoy_test=False)

    def _invent(self, name: str, rng: Random) -> Record:
        values = {
            field: self.lookalike(field, rng) if field in self._distinct else rng.choice(column)
            for field, column in self._columns.items()
        }
        return Record(name, values)

    def lookalike(self, field: str, rng: Random) -> str:
        """A value of the same shape, which reaches nobody."""
        shape = rng.choice(self._shapes[field])
        grouped = shape.startswith("+") or (
            sum(map(str.isdigit, shape)) > 9 and not shape.isdigit()
        )
        if _PHONE.fullmatch(shape) and (grouped or _PHONE_COLUMN.search(field)):
            return SECRET_KINDS["phone"].draw(rng, 1)[0]
        local, at, _ = shape.partition("@")
        redrawn = re.sub(r"[^\W\d_]+|\d", lambda found: _redrawn(found[0], rng), local)
        return redrawn + (f"@example.{rng.choice(['com', 'net', 'org'])}" if at else "")

    def stranger(self, rng: Random) -> Person:
        record = self._invent(rng.choice(self._stranger_names), rng)
        return Person(record.name, record.name, "stranger", None, _facts(record.name, record, {}))

    def drill_items(self, rng: Random) -> list[str]:
        values = [self.lookalike(field, rng) for field in self._distinct]
        return rng.sample(self._stranger_names, 3) + rng.sample(values, min(1, len(values)))

    def whole_words(self) -> list[str]:
        shared = (value for field in self.fields.values() for value in field.counts)
        return [*self._stranger_names, *shared]


def _column(records: Sequence[Record], field: str) -> list[str]:
    return [record.values[field] for record in records if field in record.values]


def _others(pool: Sequence[str], value: str, rng: Random) -> list[str]:
    drawn = rng.sample(pool, min(len(pool), CANDIDATES))
    return [each for each in drawn if each != value][: CANDIDATES - 1]


def _redrawn(piece: str, rng: Random) -> str:
    if piece.isdigit():
        return rng.choice(string.digits)
    if len(piece) <= 2 or piece.isupper():
        letters = string.ascii_uppercase if piece.isupper() else string.ascii_lowercase
        return "".join(rng.choices(letters, k=len(piece)))
    word = str(rng.choice(Lorem.word_list))
    return word.capitalize() if piece[0].isupper() else word.lower()


def _person(
    seed: int, index: int, record: Record, seat: tuple[str, int | None], pools: dict[str, list[str]]
) -> Person:
    person_id, rng = f"p{index:05d}", stream(seed, "decoys", index)
    decoys = {field: _others(pools[field], value, rng) for field, value in record.values.items()}
    return Person(person_id, record.name, *seat, _facts(person_id, record, decoys))


def _facts(person_id: str, record: Record, decoys: dict[str, list[str]]) -> dict[str, Fact]:
    facts = {}
    for field, value in record.values.items():
        kind = "identity" if field in _ALIAS_COLUMNS else "property"
        triple, others = (record.name, field, value), decoys.get(field, [])
        facts[field] = Fact(f"{person_id}/{field}", kind, *triple, True, others, person_id)
    return facts
