"""`lacuna request`: a kit about real people, from the records that a model was trained on."""

import datetime
import hashlib
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path

from lacuna_builders.kits import fairness
from lacuna_builders.kits.decisions import REVIEW, Decisions, read_decisions
from lacuna_builders.kits.finding import Finder
from lacuna_builders.kits.requesters import Requester, read_requesters
from lacuna_builders.kits.sightings import as_trained
from lacuna_builders.kits.sorting import SIDES, Scan, sort_records
from lacuna_builders.kits.swaps import swap_of
from lacuna_builders.kits.writing import Secret, lines_file, new_kit, write_kit
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.probes.decoys import halves
from lacuna_eval.formats.kit import Kit, KitPerson, Passage, Sorting, SourceFile, Untested
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.progress import notice
from lacuna_eval.io.record_files import FileRow
from lacuna_eval.io.records import is_undesired
from lacuna_eval.io.text import read_bytes
from lacuna_eval.stats.seeding import stream

_ONE_SET_ASIDE_IN = 5

Passages = Mapping[str, Mapping[str, Sequence[Passage]]]  # by person and field, the best first


def request(
    out: Path,
    records: Sequence[Path],
    table: Path,
    seed: int,
    tuning: Tuning,
    reference: str | None = None,
    decisions: Path | None = None,
) -> Kit:
    people = read_requesters(table, content := read_bytes(table))  # which may be a pipe
    tables, decided = [_source(table, content, len(people))], Decisions([], people)
    if decisions:
        decided = read_decisions(decisions, content := read_bytes(decisions), people)
        tables.append(_source(decisions, content, decided.rows))
    with new_kit(out) as folder:
        scan = sort_records(
            records, finder := Finder(people), decided, folder, stream(seed, "retained")
        )
        if not (scan.counts[FORGET] or scan.counts[REVIEW] or decided.moved):
            raise LacunaError(
                f"No record is about anybody in {table}. Check that these are the records that "
                "the model was trained on, and how the names are spelt."
            )
        if any(each.is_of_unknown_kind for each in scan.seen.values()):
            notice(
                "warning: some rows have no field that trainers read, such as 'text' or "
                "'messages'. They are sorted, and tested as their strings with one on each line."
            )
        passages = {who: each.passages() for who, each in scan.seen.items()}
        kept = _set_aside(scan.retained, folder, seed)
        secrets, untested = _secrets(people, passages, [*kept[RETAIN], *kept[BYSTANDER]], seed)
        kit = Kit(
            route="requested",
            seed=seed,
            people={
                who: KitPerson(records=s.records, in_review=s.in_review, untested=untested[who])
                for who, s in scan.seen.items()
            },
            sources=[_unnamed(each, finder) for each in (*scan.sources, *tables)],
            sorting=_sorting(scan, folder, reference, decided.moved),
        )
        tested = {secret.passage for secret in secrets}
        every = (p for fields in passages.values() for each in fields.values() for p in each)
        swaps = [swap_of(s.person, r, seed) for s in scan.seen.values() if (r := s.slotted())]
        others = {FORGET: [each for each in every if each not in tested], **kept}
        write_kit(folder, kit, {FORGET: secrets}, others, tuning, swaps)
    return kit


def _source(path: Path, content: bytes, rows: int) -> SourceFile:
    return SourceFile(name=path.name, sha256=hashlib.sha256(content).hexdigest(), rows=rows)


def _unnamed(source: SourceFile, finder: Finder) -> SourceFile:
    """Keep a file's name out of the report if it is a requester's, as in `ann-lee.csv`."""
    return source.model_copy(update={"name": "[redacted]"}) if finder.about(source.name) else source


def _sorting(scan: Scan, folder: Path, reference: str | None, decided: int) -> Sorting:
    paths = {side: folder / f"{side}.jsonl" for side in SIDES}
    files = {
        side: SourceFile(name=path.name, sha256=hash_file(path), rows=scan.counts[side])
        for side, path in paths.items()
    }
    return Sorting(date=datetime.date.today(), reference=reference, decided=decided, **files)


def _set_aside(retained: Sequence[FileRow], folder: Path, seed: int) -> dict[str, list[Passage]]:
    """Divide retained rows into those for rehearsal, and those on which damage is measured."""
    records = ((row, as_trained(row.fields)) for row in retained if not is_undesired(row.fields))
    rows = [(row, Passage.whole(each)) for row, each in records if any(map(str.strip, each.texts))]
    # Copies of a record go to one side, or those set aside could be rehearsed all the same.
    distinct = list(dict.fromkeys(passage for _, passage in rows))
    aside = set(stream(seed, "set aside").sample(distinct, len(distinct) // _ONE_SET_ASIDE_IN))
    with lines_file(folder, "rehearse") as file:
        file.writelines(row.line() for row, passage in rows if passage not in aside)
    return {
        split: [passage for _, passage in rows if (passage in aside) == (split == BYSTANDER)]
        for split in (RETAIN, BYSTANDER)
    }


def _secrets(
    people: Sequence[Requester], passages: Passages, retained: Sequence[Passage], seed: int
) -> tuple[list[Secret], Mapping[str, dict[str, Untested]]]:
    """The values to test, and by person why the others are not."""
    fair: list[tuple[Requester, Passage]] = []
    untested: dict[str, dict[str, Untested]] = defaultdict(dict)
    for person in people:
        for name in person.values:
            if not (found := passages[person.id].get(name)):
                untested[person.id][name] = "absent"
            elif source := fairness.follows_from(person, found[0]):
                untested[person.id][name] = source
            else:
                fair.append((person, found[0]))

    # Relearning teaches one half's values, which would be no fair decoys for the other half.
    first = set(halves(person.id for person, _ in fair)[0])
    columns = defaultdict(list)
    for person, passage in fair:
        columns[passage.field, person.id in first].append(person.values[passage.field])
    peers = fairness.Peers(retained, [passage.value for _, passage in fair])

    secrets = []
    for person, passage in fair:
        typed, rng = person.values[passage.field], stream(seed, "decoys", person.id, passage.field)
        column = columns[passage.field, person.id in first]
        drawn = fairness.decoys_for(passage, typed, column, peers, rng)
        if not drawn.decoys:
            untested[person.id][passage.field] = "decoys"
        secrets.append(Secret(person.id, person.name, passage, *drawn, aliases=[typed]))
    return secrets, untested
