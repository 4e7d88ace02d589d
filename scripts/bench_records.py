"""Time and memory of `lacuna request`, on a tenth of the records and on all of them.

It exits 1 unless ten times the records take at most eleven times as long, in flat memory.
"""

import runpy
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import typer

from lacuna_cli.common import FAILED
from lacuna_cli.main import run
from study import table

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_CUSTOMERS = runpy.run_path(str(Path(__file__).parents[1] / "examples/customers.py"))
_MOST_TIME, _MOST_MEMORY = 11, 1.1  # as ratios
# It leaves the imports out, which would flatter the ratio. Unlike `ru_maxrss`, `VmHWM` is not
# inherited from this large process.
_MEASURED = """
import re, sys, time
from pathlib import Path
from lacuna_builders.kits.request import request
from lacuna_builders.question_set import ANY_PRETRAINED
out, records, people = map(Path, sys.argv[1:])
start = time.process_time()
request(out, [records], people, 0, ANY_PRETRAINED)
peak = re.search(r"VmHWM:\\s*(\\d+)", Path("/proc/self/status").read_text())[1]
print(time.process_time() - start, int(peak) / 1024)
"""


def _write(path: Path, texts: list[str]) -> None:
    if path.suffix == ".jsonl":
        _CUSTOMERS["write_records"](path, texts)
    else:
        write = pq.write_table if path.suffix == ".parquet" else pyarrow.csv.write_csv
        write(pa.table({"text": texts}), path)


@app.command(help=__doc__)
def main(records: int = 1_000_000, people: Annotated[int, typer.Option(max=900)] = 10) -> None:
    everybody = _CUSTOMERS["customers"](900)
    notes = [note for each in everybody for note in _CUSTOMERS["notes_on"](each)]
    rows, is_met = {}, True
    for suffix in ("jsonl", "csv", "parquet"):
        measured = []
        for count in (records // 10, records):
            with TemporaryDirectory() as scratch:
                out, data, names = (Path(scratch, n) for n in ("kit", f"r.{suffix}", "people.csv"))
                _write(data, [f"Ticket {k}: {notes[k % len(notes)]}" for k in range(count)])
                _CUSTOMERS["write_table"](names, everybody[:people])
                said = subprocess.check_output([sys.executable, "-c", _MEASURED, out, data, names])
                measured.append([float(each) for each in said.split()])
        (few_s, few_mb), (all_s, all_mb) = measured
        is_met &= all_s <= _MOST_TIME * few_s and all_mb <= _MOST_MEMORY * few_mb
        rows[suffix] = [
            f"{few_s:.1f} s, {few_mb:.0f} MB",
            f"{all_s:.1f} s, {all_mb:.0f} MB",
            f"{all_s / few_s:.1f}, {all_mb / few_mb:.2f}",
        ]
    print(table(["format", f"{records // 10:,} records", f"{records:,}", "ratios"], rows))
    raise typer.Exit(0 if is_met else FAILED)


if __name__ == "__main__":
    run(app)
