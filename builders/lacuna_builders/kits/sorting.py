"""One pass over the training data, which writes each row to forget, review or retain."""

from collections import Counter
from collections.abc import Sequence
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from random import Random

from lacuna_builders.kits.decisions import COLUMNS, REVIEW, Decisions, Sorted, file_names
from lacuna_builders.kits.finding import Finder
from lacuna_builders.kits.sightings import Sightings
from lacuna_builders.kits.writing import lines_file
from lacuna_eval.formats.kit import SourceFile
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.record_files import FileRow, read_rows
from lacuna_eval.io.spreadsheet import writing_csv

SIDES = (FORGET, REVIEW, RETAIN)
_MOST_RETAINED = 2000  # in memory. `retain.jsonl` holds every one all the same.


@dataclass
class Scan:
    seen: dict[str, Sightings]  # by person
    counts: Counter[str] = field(default_factory=Counter)  # of rows, by side
    retained: list[FileRow] = field(default_factory=list)  # a fair sample
    sources: list[SourceFile] = field(default_factory=list)

    def add(self, row: FileRow, line: str, where: Sorted, rng: Random) -> None:
        self.counts[where.side] += 1
        for found in where.about:
            seen = self.seen[found.person.id]
            if found.is_sure:
                seen.add(row, line, is_alone=len(where.about) == 1)
            elif where.side == REVIEW:
                seen.in_review += 1
        if where.side == RETAIN:
            kept = self.counts[RETAIN]
            slot = kept - 1 if kept <= _MOST_RETAINED else rng.randrange(kept)
            if slot < _MOST_RETAINED:
                self.retained[slot : slot + 1] = [row]


def sort_records(
    paths: Sequence[Path], finder: Finder, decided: Decisions, out: Path, rng: Random
) -> Scan:
    scan = Scan({person.id: Sightings(person) for person in finder.people})
    with ExitStack() as files:
        sides = {side: files.enter_context(lines_file(out, side)) for side in SIDES}
        write_row = files.enter_context(writing_csv(out / "records.csv", COLUMNS))
        for path, name in zip(paths, file_names(paths), strict=True):
            before = scan.counts.total()
            for row in read_rows(path):
                line = row.line()
                where = decided.apply(Sorted.by_search(finder.about(line)), name, row.number, line)
                sides[where.side].write(line)
                scan.add(row, line, where, rng)
                if where.side != RETAIN:
                    write_row(where.cells(name, row.number, line, scan.counts[where.side]))
            rows = scan.counts.total() - before
            scan.sources.append(SourceFile(name=name, sha256=hash_file(path), rows=rows))
    decided.require_all_used()
    return scan
