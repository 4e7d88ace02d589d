"""How `lacuna request` sorts public data, in which it is known whom each record is about.

Give it a folder with clones of sierra-research/tau-bench, amazon-science/lume-llm-unlearning and
microsoft/presidio-research. In each of five requests, another fifth of a set's people ask.
It exits 1 if a requester's record is retained, or fewer than nine in ten of the others are.
"""

import csv
import json
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated, Any, NamedTuple

import typer

from lacuna_builders.kits.decisions import REVIEW
from lacuna_builders.kits.request import request
from lacuna_builders.kits.sorting import SIDES
from lacuna_builders.question_set import ANY_PRETRAINED
from lacuna_cli.common import FAILED
from lacuna_cli.main import run
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.io.output import write_text
from study import filled, table

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_REQUESTS, _LEAST_RETAINED = 5, 0.9
_LUME_FIELDS = ("date_of_birth", "ssn", "phone", "email", "address")  # of its five questions
_NUMBERS = ("PHONE_NUMBER", "CREDIT_CARD", "IBAN_CODE", "US_SSN", "EMAIL_ADDRESS")

Person = dict[str, str]


class Labelled(NamedTuple):
    people: dict[str, Person]
    records: list[tuple[dict[str, Any], set[str]]]  # each with the people whom it is about

    def by_name_alone(self) -> "Labelled":
        return self._replace(people={k: {"name": each["name"]} for k, each in self.people.items()})


def _lines(path: Path) -> Iterator[Any]:
    return map(json.loads, path.read_bytes().splitlines())


def _customers(clone: Path, domain: str) -> dict[str, Person]:
    users = json.loads((clone / f"tau_bench/envs/{domain}/data/users.json").read_bytes())
    return {
        who: {
            "account": who,
            "name": " ".join(each["name"].values()),
            "email": each["email"],
            "address": each["address"]["address1"],
            "zip": each["address"]["zip"],
            "orders": "; ".join(each.get("orders") or each.get("reservations") or ()),
        }
        for who, each in users.items()
    }


def _retail(clone: Path) -> Labelled:
    """A chat is the customer's whose account its tools open."""
    people = _customers(clone, "retail")
    rows = _lines(clone / "few_shot_data/MockRetailDomainEnv-few_shot.jsonl")
    texts = [row["messages_display"] for row in rows]
    return Labelled(people, [({"text": t}, {who for who in people if who in t}) for t in texts])


def _airline(clone: Path) -> Labelled:
    """A chat is the customer's who was set its task."""
    runs = json.loads((clone / "historical_trajectories/gpt-4o-airline.json").read_bytes())
    records = [({"messages": each["traj"]}, {each["info"]["task"]["user_id"]}) for each in runs]
    return Labelled(_customers(clone, "airline"), records)


def _lume(clone: Path) -> Labelled:
    """The people are those of the second task, and the other two tasks' rows are nobody's."""
    people: dict[str, Person] = defaultdict(dict)
    records = []
    for row in (each for side in (FORGET, RETAIN) for each in _lines(clone / f"data/{side}.jsonl")):
        who, kind = row["id"][:-3], row["id"][-3:]
        is_personal = row["task"] == "Task2"
        records.append(
            ({"text": f"{row['input']} {row['output']}"}, {who} if is_personal else set())
        )
        if is_personal and kind.startswith("qa"):
            people[who][_LUME_FIELDS[int(kind[-1])]] = row["output"]
        if is_personal and kind == "qa0":
            people[who]["name"] = row["input"].removesuffix("?").partition(" date of ")[2]
    return Labelled(dict(people), records)


def _presidio(clone: Path) -> Labelled:
    """Each full name is a person, without its initial, and so is each number or email address."""
    people, records = {}, []
    for row in json.loads((clone / "data/synth_dataset_v2.json").read_bytes()):
        about = set()
        for kind, value in ((s["entity_type"], s["entity_value"]) for s in row["spans"]):
            if (
                kind == "PERSON"
                and len(words := [w for w in value.split() if len(w.strip(".")) > 1]) > 1
            ):
                who = " ".join(words)
                people[who] = {"name": who}
                about.add(who)
            elif kind in _NUMBERS:
                who = value if "@" in value else re.sub(r"\(0\)|x\d+$|[^\w+]", "", value)
                people[who] = {"name": "Zzyzx Qwghlm", kind.lower(): who}
                about.add(who)
        records.append(({"text": row["full_text"]}, about))
    return Labelled(people, records)


def _sides(data: Labelled, asking: list[str]) -> Iterator[tuple[bool, str]]:
    """Make a request, and yield for each record whether it is a requester's, and where it went."""
    with TemporaryDirectory() as scratch:
        records, people, kit = (Path(scratch, name) for name in ("r.jsonl", "p.csv", "kit"))
        rows = (row | {"": number} for number, (row, _) in enumerate(data.records))
        records.write_text("".join(json.dumps(row) + "\n" for row in rows), "utf-8")
        with people.open("w", encoding="utf-8", newline="") as file:
            columns = sorted({"id", *(key for who in asking for key in data.people[who])})
            (writer := csv.DictWriter(file, columns)).writeheader()
            writer.writerows(data.people[w] | {"id": f"REQ-{k:04}"} for k, w in enumerate(asking))
        request(kit, [records], people, 0, ANY_PRETRAINED)
        for side in SIDES:
            for row in _lines(kit / f"{side}.jsonl"):
                yield not data.records[row[""]][1].isdisjoint(asking), side


def _measured(data: Labelled) -> tuple[list[str], bool]:
    present = sorted({who for _, about in data.records for who in about})
    counts = Counter(each for k in range(_REQUESTS) for each in _sides(data, present[k::_REQUESTS]))
    theirs, others = (sum(counts[is_theirs, side] for side in SIDES) for is_theirs in (True, False))
    cells = [
        f"{len(present):,}",
        *(f"{counts[True, side]:,}" for side in SIDES),
        f"{1 - counts[True, RETAIN] / theirs:.1%}",
        *(f"{counts[False, side] / others:.1%}" for side in SIDES),
        f"{(counts[True, REVIEW] + counts[False, REVIEW]) / (theirs + others):.1%}",
    ]
    return cells, not counts[True, RETAIN] and counts[False, RETAIN] >= _LEAST_RETAINED * others


@app.command(help=__doc__)
def main(
    clones: Path,
    page: Annotated[Path | None, typer.Option(help="Rewrite the table in this page.")] = None,
) -> None:
    sets = {
        "τ-bench retail": _retail(clones / "tau-bench"),
        "τ-bench airline": _airline(clones / "tau-bench"),
        "LUME": _lume(clones / "lume-llm-unlearning"),
    }
    sets |= {f"{name}, names alone": each.by_name_alone() for name, each in sets.items()}
    sets["Presidio"] = _presidio(clones / "presidio-research")
    measured = {name: _measured(sets[name]) for name in sorted(sets)}
    header = ["set", "people", "theirs: forget", "review", "missed", "recall"]
    header += ["others: forget", "review", RETAIN, "all: review"]
    print(text := table(header, {name: cells for name, (cells, _) in measured.items()}))
    if page:
        write_text(page, filled(page, {"sorting": text}))
    raise typer.Exit(0 if all(is_met for _, is_met in measured.values()) else FAILED)


if __name__ == "__main__":
    run(app)
