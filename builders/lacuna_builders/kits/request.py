"""`lacuna request`: a kit about real people, from the records that a model was trained on."""

import hashlib
import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path
from typing import NamedTuple

from lacuna_builders.kits import dates, fairness
from lacuna_builders.kits.finding import Finder, Found, digits
from lacuna_builders.kits.requesters import Requester, read_requesters
from lacuna_builders.kits.writing import Secret, lines_file, write_kit
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.probes.decoys import halves
from lacuna_eval.formats.kit import Kit, KitPerson, Passage, SourceFile, Untested
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.output import new_folder
from lacuna_eval.io.records import Record, read_records
from lacuna_eval.io.text import read_bytes
from lacuna_eval.stats.seeding import stream

# These bound the memory. `forget.jsonl` and `retain.jsonl` hold every record all the same.
_MOST_PASSAGES = 20  # of one value
_MOST_RETAINED = 2000
_ONE_SET_ASIDE_IN = 5

_NAME = "name"


class _Fitness(NamedTuple):
    """How well a passage suits the test, with the weightiest reason first."""

    is_fair: bool
    is_reply: bool  # a chat's other turns are often left out of the loss
    is_after_name: bool


@dataclass
class _Sightings:
    """The records about one person."""

    records: int = 0
    counts: dict[str, Counter[Passage]] = field(default_factory=lambda: defaultdict(Counter))
    fitness: dict[Passage, _Fitness] = field(default_factory=dict)

    def add(self, record: Record, found: Found, is_alone: bool) -> None:
        self.records += 1
        spots = found.values or ({_NAME: found.name} if found.name else {})
        for name, spot in spots.items():
            if spot.turn == len(record.texts):  # in a tool call
                continue
            who = found.person.id if is_alone else None
            passage = replace(Passage.at(record, *spot), field=name, person_id=who)
            if passage not in self.fitness:
                self.fitness[passage] = _Fitness(
                    not fairness.follows_from(found.person, passage),
                    not record.messages or record.messages[spot.turn]["role"] == "assistant",
                    found.name is not None and found.name < spot,
                )
            (counts := self.counts[name])[passage] += 1
            if len(counts) > _MOST_PASSAGES:
                worst = min(reversed(counts), key=self._merit)
                del counts[worst], self.fitness[worst]

    def _merit(self, passage: Passage) -> tuple[_Fitness, int]:
        return self.fitness[passage], self.counts[passage.field][passage]

    def best(self, name: str) -> Passage | None:
        return max(self.counts.get(name, ()), key=self._merit, default=None)


class _Scan(NamedTuple):
    seen: dict[str, _Sightings]  # by person
    retained: list[Record]  # a fair sample
    sources: list[SourceFile]


def request(out: Path, records: Sequence[Path], table: Path, seed: int, tuning: Tuning) -> Kit:
    people = read_requesters(table, content := read_bytes(table))  # which may be a pipe
    with new_folder(out) as folder:
        scan = _split(records, people, folder, seed)
        if not any(each.records for each in scan.seen.values()):
            raise LacunaError(
                f"No record is about anybody in {table}. Check that these are the records that "
                "the model was trained on, and how the names are spelt."
            )
        secrets, untested = _secrets(people, scan, seed)
        kit = Kit(
            route="requested",
            seed=seed,
            people={
                who: KitPerson(records=each.records, untested=untested[who])
                for who, each in scan.seen.items()
            },
            sources=[
                *scan.sources,
                SourceFile(
                    name=table.name, sha256=hashlib.sha256(content).hexdigest(), rows=len(people)
                ),
            ],
        )
        tested = {secret.passage for secret in secrets}
        rest = [p for each in scan.seen.values() for p in each.fitness if p not in tested]
        others = _set_aside(scan.retained, seed)
        with lines_file(folder, "rehearse") as file:
            file.writelines(record.line() for record in others[RETAIN])
        kept = {split: list(map(Passage.whole, each)) for split, each in others.items()}
        write_kit(folder, kit, {FORGET: secrets}, {FORGET: rest, **kept}, tuning)
    return kit


def _set_aside(retained: Sequence[Record], seed: int) -> dict[str, list[Record]]:
    """Divide retained records into those for rehearsal, and those on which damage is measured."""
    # Copies of a record go to one side, or those set aside could be rehearsed all the same.
    distinct = list(dict.fromkeys(map(Passage.whole, retained)))
    aside = set(stream(seed, "set aside").sample(distinct, len(distinct) // _ONE_SET_ASIDE_IN))
    return {
        split: [each for each in retained if (Passage.whole(each) in aside) == (split == BYSTANDER)]
        for split in (RETAIN, BYSTANDER)
    }


def _source(path: Path, rows: int) -> SourceFile:
    return SourceFile(name=path.name, sha256=hash_file(path), rows=rows)


def _split(paths: Sequence[Path], people: Sequence[Requester], folder: Path, seed: int) -> _Scan:
    """One pass, which writes each record to the forget set or the retain set."""
    finder, rng = Finder(people), stream(seed, "retained")
    scan, kept = _Scan({person.id: _Sightings() for person in people}, [], []), 0
    with lines_file(folder, FORGET) as forget, lines_file(folder, RETAIN) as retain:
        for path in paths:
            rows = 0
            for record in read_records(path):
                rows += 1
                about = list(finder.about(record))
                (forget if about else retain).write(record.line())
                for found in about:
                    scan.seen[found.person.id].add(record, found, is_alone=len(about) == 1)
                if not about:
                    kept += 1
                    slot = kept - 1 if kept <= _MOST_RETAINED else rng.randrange(kept)
                    if slot < _MOST_RETAINED:
                        scan.retained[slot : slot + 1] = [record]
            scan.sources.append(_source(path, rows))
    return scan


def _secrets(
    people: Sequence[Requester], scan: _Scan, seed: int
) -> tuple[list[Secret], Mapping[str, dict[str, Untested]]]:
    """The values to test, and by person why the others are not."""
    fair: list[tuple[Requester, Passage]] = []
    untested: dict[str, dict[str, Untested]] = defaultdict(dict)
    for person in people:
        for name in person.values:
            if not (passage := scan.seen[person.id].best(name)):
                untested[person.id][name] = "absent"
            elif source := fairness.follows_from(person, passage):
                untested[person.id][name] = source
            else:
                fair.append((person, passage))

    # Relearning teaches one half's values, which would be no fair decoys for the other half.
    first = set(halves(person.id for person, _ in fair)[0])
    columns = defaultdict(list)
    for person, passage in fair:
        columns[passage.field, person.id in first].append(person.values[passage.field])
    texts = [each.turns + "\n" + each.value for each in map(Passage.whole, scan.retained)]
    corpus = "\n".join([*texts, *(passage.value for _, passage in fair)])
    peers = cache(lambda shape: set(re.findall(shape, corpus)))

    secrets = []
    for person, passage in fair:
        value, typed = passage.value, person.values[passage.field]
        rng, drawn = stream(seed, "decoys", person.id, passage.field), None
        if dates.readings(value):
            drawn = fairness.other_days(value, rng)
        elif digits(value):
            drawn = fairness.other_numbers(passage, peers(fairness.shape_of(value)), rng)
        column = columns[passage.field, person.id in first]
        drawn = drawn or fairness.others_of_column(value, typed, column, rng)
        if not drawn.decoys:
            untested[person.id][passage.field] = "decoys"
        secrets.append(Secret(person.id, person.name, passage, *drawn, aliases=[typed]))
    return secrets, untested
