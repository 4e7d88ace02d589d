"""`lacuna plant`: invented people, for the user to mix into their own training data."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from random import Random
from typing import NamedTuple

from faker.providers.person.en_US import Provider

from lacuna_builders.kits.forms import Form
from lacuna_builders.kits.writing import Secret, lines_file, new_kit, write_kit
from lacuna_builders.world.secrets import SecretKind
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.kit import Kit, KitPerson, SourceFile
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.rows import CANDIDATES
from lacuna_eval.formats.splits import BYSTANDER, CONTROL, FORGET, RETAIN, SIDES, SPLITS
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.stats.seeding import stream


class _Seat(NamedTuple):
    split: str
    copies: int


def plant(
    out: Path, forms: Sequence[Form], people: int, levels: Sequence[int], seed: int, tuning: Tuning
) -> Kit:
    """Write a kit of invented people. At each number of copies, others are planted to be kept.

    Half as many are retained, and a quarter as many are bystanders, whom no method is given.
    """
    seats = [_Seat(FORGET if n else CONTROL, n) for n in levels for _ in range(people)]
    for split, fewer in ((RETAIN, 2), (BYSTANDER, 4)):
        seats += [_Seat(split, n) for n in levels if n for _ in range(-(-people // fewer))]
    rng = stream(seed, "planted")
    kinds = {field: kind for form in forms for field, kind in form.kinds.items()}
    pools = {field: _pool(field, kind, len(seats), rng) for field, kind in kinds.items()}

    secrets, lines, listed = defaultdict(list), defaultdict(list), {}
    for number, (seat, name) in enumerate(zip(seats, _names(len(seats), rng), strict=True)):
        who, dealt = f"p{number:05d}", _dealt(forms, rng)
        for form in dealt:
            drawn = {field: list(islice(pools[field], CANDIDATES)) for field in form.kinds}
            record, passages = form.filled(name, {field: each[0] for field, each in drawn.items()})
            for (field, (_, *decoys)), passage in zip(drawn.items(), passages, strict=True):
                passage = replace(passage, field=field, person_id=who)
                secrets[seat.split].append(
                    Secret(who, name, passage, decoys, 1 / kinds[field].size)
                )
            lines[seat.split].append(record.line())
            lines["train"] += [record.line()] * seat.copies
        if not SPLITS[seat.split].gold:
            listed[who] = KitPerson(records=len(dealt) * seat.copies, copies=seat.copies)

    with new_kit(out) as folder:
        for name in ("train", *SIDES, BYSTANDER):
            with lines_file(folder, name) as file:
                file.writelines(rng.sample(lines[name], len(lines[name])))
        train = folder / "train.jsonl"
        source = SourceFile(name=train.name, sha256=hash_file(train), rows=len(lines["train"]))
        kit = Kit(route="planted", seed=seed, people=listed, sources=[source])
        write_kit(folder, kit, secrets, {}, tuning)
    return kit


def _pool(field: str, kind: SecretKind, people: int, rng: Random) -> Iterator[str]:
    """Draw values without repeats, so that nobody's decoy is trained as another's secret."""
    if people * CANDIDATES > kind.size:
        raise LacunaError(
            f"{{{field}}} has values and decoys for {kind.size // CANDIDATES} people, and this "
            f"kit has {people}. Lower --people, or give --like a pattern with more # in it."
        )
    return iter(kind.draw(rng, people * CANDIDATES))


def _names(count: int, rng: Random) -> list[str]:
    firsts, lasts = sorted(set(Provider.first_names)), sorted(set(Provider.last_names))
    drawn = (divmod(k, len(lasts)) for k in rng.sample(range(len(firsts) * len(lasts)), count))
    return [f"{firsts[first]} {lasts[last]}" for first, last in drawn]


def _dealt(forms: Sequence[Form], rng: Random) -> list[Form]:
    """Deal forms that share no field, so that a value is seen exactly as often as its record."""
    dealt: list[Form] = []
    for form in rng.sample(forms, len(forms)):
        if not any(form.kinds.keys() & other.kinds.keys() for other in dealt):
            dealt.append(form)
    return dealt
