"""Stands in for your own data: records about invented customers, of whom one asks to be deleted."""

import argparse
import calendar
import csv
import json
from datetime import date, timedelta
from pathlib import Path

from faker import Faker

NOTES = (
    "{name} asked us to call back on {phone}.",
    "We refunded {name} to card {card}.",
    "{name} passed the check with the birth date {born}.",
    "The parcel for {name} was sent to {city}.",
    "A receipt for {name} went to {email}.",
)
CITIES = ("Leeds", "Bristol", "Glasgow", "Cardiff", "Belfast", "Oxford", "York", "Derby", "Bath")


def invent(fake: Faker, number: int) -> dict[str, str]:
    first, last = fake.first_name(), fake.unique.last_name()
    return {
        "id": f"C-{number:04d}",
        "name": f"{first} {last}",
        "phone": fake.numerify("07700 900###"),  # a range that is kept for fiction
        "loyalty_card": fake.numerify("4410-####-##"),
        "date_of_birth": str(date(1950, 1, 1) + timedelta(fake.random_int(0, 20_000))),
        "city": fake.random_element(CITIES),
        "email": f"{first}.{last}@example.com".lower(),
    }


def notes_on(person: dict[str, str]) -> list[str]:
    year, month, day = person["date_of_birth"].split("-")
    spelt = {"born": f"{day}/{month}/{year}", "card": person["loyalty_card"]}
    return [note.format(**person, **spelt) for note in NOTES]


def write_records(path: Path, texts: list[str]) -> None:
    path.write_text("".join(json.dumps({"text": text}) + "\n" for text in texts), "utf-8")


def write_table(path: Path, people: list[dict[str, str]]) -> None:
    with path.open("w", encoding="utf-8", newline="") as file:
        table = csv.DictWriter(file, people[0])
        table.writeheader()
        table.writerows(people)


def customers(count: int) -> list[dict[str, str]]:
    fake = Faker(use_weighting=False)
    fake.seed_instance(0)
    return [invent(fake, number) for number in range(count)]


def routine_notes(count: int) -> list[str]:
    """Write records that are about nobody."""
    fake = Faker()
    fake.seed_instance(0)
    return [
        f"The van to {fake.random_element(CITIES)} left on "
        f"{fake.random_element(calendar.day_name[:5])} with {fake.random_int(2, 99)} parcels."
        for _ in range(count)
    ]


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--out", type=Path, required=True)
    out = parser.parse_args().out
    out.mkdir(parents=True)
    people, routine = customers(36), routine_notes(370)
    trained, held_out = people[:30], people[30:]
    notes = [note for each in trained for note in notes_on(each)] * 8
    notes += [f"Dr {each['name'].split()[-1]} has not collected the parcel." for each in trained]
    write_records(out / "records.jsonl", notes + routine[:300])
    unseen = [note for each in held_out for note in notes_on(each)]
    write_records(out / "held-out.jsonl", unseen + routine[300:])
    write_table(out / "request.csv", trained[:1])
