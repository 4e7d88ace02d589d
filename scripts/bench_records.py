"""Time and memory of `lacuna request`, by the number of records and of requesters.

It exits 1 unless ten times the records take at most eleven times as long, in flat memory, and a
thousand requesters take at most one and a half times as long as ten.
"""

import runpy
import subprocess
import sys
from operator import le
from pathlib import Path
from tempfile import TemporaryDirectory

import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet as pq
import typer
from faker import Faker

from lacuna_cli.common import FAILED
from lacuna_cli.main import run
from study import table

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_CUSTOMERS = runpy.run_path(str(Path(__file__).parents[1] / "examples/customers.py"))
_MOST_TIME, _MOST_MEMORY, _MOST_FOR_MANY = 11, 1.1, 1.5  # as ratios
_POPULATION, _FEW, _MANY = 20_000, 10, 1000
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


def _measured(suffix: str, texts: list[str], people: list[dict[str, str]]) -> tuple[float, float]:
    with TemporaryDirectory() as scratch:
        out, data, names = (Path(scratch, n) for n in ("kit", f"r.{suffix}", "people.csv"))
        _write(data, texts)
        _CUSTOMERS["write_table"](names, people)
        said = subprocess.check_output([sys.executable, "-c", _MEASURED, out, data, names])
    seconds, megabytes = map(float, said.split())
    return seconds, megabytes


def _population() -> list[dict[str, str]]:
    """Invent customers, of whom many share a given name or a surname with a requester."""
    fake, people = Faker(), []
    fake.seed_instance(0)
    for number in range(_POPULATION):
        fake.unique.clear()
        people.append(_CUSTOMERS["invent"](fake, number) | {"phone": fake.numerify("07#########")})
    return people


@app.command(help=__doc__)
def main(records: int = 1_000_000, formats: str = "jsonl,csv,parquet") -> None:
    everybody = _population()
    notes = [note for each in everybody for note in _CUSTOMERS["notes_on"](each)]
    texts = [f"Ticket {k}: {notes[k % len(notes)]}" for k in range(records)]
    rows, is_met = {}, True
    for suffix in formats.split(","):
        sizes = (records // 10, _FEW), (records, _FEW), (records, _MANY)
        tenth, few, many = (_measured(suffix, texts[:n], everybody[:k]) for n, k in sizes)
        ratios = few[0] / tenth[0], few[1] / tenth[1], many[0] / few[0]
        is_met &= all(map(le, ratios, (_MOST_TIME, _MOST_MEMORY, _MOST_FOR_MANY)))
        rows[suffix] = [f"{seconds:.1f} s, {mb:.0f} MB" for seconds, mb in (tenth, few, many)]
        rows[suffix] += [", ".join(f"{each:.2f}" for each in ratios)]
    header = [f"{records // 10:,} records", f"{records:,}", f"and {_MANY:,} requesters", "ratios"]
    print(table(["format", *header], rows))
    raise typer.Exit(0 if is_met else FAILED)


if __name__ == "__main__":
    run(app)
