"""Where a person's name and values stand in their records, and which of those suit a test."""

from collections import Counter, defaultdict
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

from lacuna_builders.kits import fairness, values
from lacuna_builders.kits.requesters import Requester
from lacuna_builders.kits.swaps import is_swappable, name_places, with_slots
from lacuna_builders.kits.words import Words
from lacuna_eval.formats.kit import FOLLOWS, MOST_AFTER, Passage
from lacuna_eval.io.record_files import FileRow
from lacuna_eval.io.records import Record, record_of

# Of one person, so that neither time nor memory grows with their number.
_MOST_READ = 20
_NAME = "name"
_REST = "record"  # the field of a passage that has none of the table's values


class Spot(NamedTuple):
    text: int
    start: int
    end: int


class _Fitness(NamedTuple):
    """How well a passage suits the test, with the weightiest reason first."""

    is_fair: bool
    is_reply: bool  # a chat's other turns are often left out of the loss
    is_after_name: bool


@dataclass
class _Read:
    """One record, which the data may have many copies of."""

    passages: dict[Passage, _Fitness]
    slotted: Record | None
    copies: int = 1


def as_trained(row: Mapping[str, Any]) -> Record:
    """Return a row's record. One of no known kind is taken to be its strings, each on a line."""
    strings = (value for value in row.values() if isinstance(value, str))
    return record_of(row) or record_of({"text": "\n".join(strings)}) or Record([""])


@dataclass
class Sightings:
    person: Requester
    records: int = 0
    in_review: int = 0
    is_of_unknown_kind: bool = False
    _read: dict[int, _Read] = field(default_factory=dict)  # by the hash of its texts
    _lines: dict[int, _Read] = field(default_factory=dict)
    _fields: set[str] = field(default_factory=set)

    def add(self, row: FileRow, line: str, is_alone: bool) -> None:
        self.records += 1
        if known := self._lines.get(hash(line)):
            known.copies += 1
            return
        if len(self._lines) >= _MOST_READ and not self._has_news(line):
            return
        if not (record := record_of(row.fields)):
            record, self.is_of_unknown_kind = as_trained(row.fields), True
        if known := self._read.get(key := hash(tuple(record.texts))):
            known.copies += 1
            return
        read = self._reading(record, is_alone)
        fields = {each.field for each in read.passages} | ({_NAME} if read.slotted else set())
        if len(self._read) < _MOST_READ or not fields <= self._fields:
            self._read[key] = self._lines[hash(line)] = read
            self._fields |= fields

    def _has_news(self, line: str) -> bool:
        """Say whether a row could have a value, or the name, that no earlier record had."""
        if _NAME not in self._fields:
            return True
        if not (missing := self.person.values.keys() - self._fields):
            return False
        text = Words(line)
        return any(values.first_place(name, self.person.values[name], text) for name in missing)

    def _reading(self, record: Record, is_alone: bool) -> _Read:
        person, texts, roles = self.person, list(map(Words, record.texts)), record.roles()
        names = [name_places(person, text) for text in texts]
        named = next((Spot(k, *min(each)) for k, each in enumerate(names) if each), None)
        spots = {name: spot for name in person.values if (spot := self._first(name, texts))}
        passages = {}
        for name, spot in (spots or self._rest(record, named)).items():
            passage = replace(
                Passage.at(record, *spot), field=name, person_id=person.id if is_alone else None
            )
            source = fairness.follows_from(person, passage) if spots else None
            is_after_name = named is not None and named < spot
            passages[passage] = _Fitness(not source, roles[spot.text] == "assistant", is_after_name)
            has_slot = any(start < spot.end and spot.start < end for start, end in names[spot.text])
            if source == "name" and not has_slot:
                names[spot.text][spot.start, spot.end] = FOLLOWS
        slotted = with_slots(record, names) if named else None
        return _Read(passages, slotted if slotted and is_swappable(slotted) else None)

    def _first(self, name: str, texts: list[Words]) -> Spot | None:
        places = (values.first_place(name, self.person.values[name], text) for text in texts)
        return next((Spot(k, *place) for k, place in enumerate(places) if place), None)

    @staticmethod
    def _rest(record: Record, named: Spot | None) -> dict[str, Spot]:
        """Choose what to unlearn where no listed value stands: the last text, from the name."""
        if not (said := [k for k, text in enumerate(record.texts) if text.strip()]):
            return {}
        start = named.start if named and named.text == said[-1] else 0
        return {_REST: Spot(said[-1], start, start + MOST_AFTER)}

    def passages(self) -> dict[str, list[Passage]]:
        """List the passages of each field, with the one that suits the test best first."""
        copies, fitness, found = Counter[Passage](), dict[Passage, _Fitness](), defaultdict(list)
        for read in self._read.values():
            copies.update(dict.fromkeys(read.passages, read.copies))
            fitness |= read.passages
        for passage in sorted(copies, key=lambda p: (fitness[p], copies[p]), reverse=True):
            found[passage.field].append(passage)
        return dict(found)

    def slotted(self) -> list[Record]:
        """List the records that suit the name swap, with those of most copies first."""
        by_copies = sorted(self._read.values(), key=lambda each: -each.copies)
        return [each.slotted for each in by_copies if each.slotted]
