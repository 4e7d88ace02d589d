"""Decoys for a real value: others that a model which never saw it would find as likely."""

import re
import string
from collections import Counter
from collections.abc import Iterable, Sequence, Set
from random import Random
from typing import NamedTuple

import scipy

from lacuna_builders.kits import dates
from lacuna_builders.kits.finding import LETTERS, digits
from lacuna_builders.kits.requesters import Requester
from lacuna_builders.world.world import best_guess
from lacuna_eval.formats.kit import Passage, Untested
from lacuna_eval.formats.rows import CANDIDATES
from lacuna_eval.judge.spelling import mentions, plain

_PLACE_FIELD = re.compile(r"zip|post|address|street|city|town|state|region|province|count[ry]")
_MOST_REDRAWN, _LEAST_REDRAWN = 4, 2  # digits
# Fewer values of a shape do not show all its habits, so less is then taken to be random.
_LEAST_PEERS, _LEAST_DIGITS_ALONE, _MOST_REDRAWN_ALONE = 20, 5, 3
_LEAST_VALUES = 4  # in a column
_UNEVEN = 0.01  # the p-value below which a digit is not taken to be random
_EMAIL_CHANCE = 1e-6


class Drawn(NamedTuple):
    decoys: list[str]
    chance: float  # of one blind guess


def _words(text: str, shortest: int) -> list[str]:
    return [word for word in LETTERS.findall(plain(text).lower()) if len(word) >= shortest]


def follows_from(person: Requester, passage: Passage) -> Untested | None:
    """What would give the value away to a model that remembers nothing."""
    value, field = plain(passage.value).lower(), passage.field
    local, at, domain = value.partition("@")
    parts = _words(person.name, 1)
    initials = "".join(part[0] for part in parts), "".join(p[0] for p in parts[:1] + parts[-1:])
    is_handle = at or (" " not in value and not value.isalpha())
    if set(_words(local, 2)) & {*parts, *(initials if is_handle else ())} or (
        is_handle and any(part[:4] in local for part in _words(person.name, 3))
    ):
        return "name"

    before = passage.turns + "\n" + passage.before
    others = [text for other, text in person.values.items() if other != field]
    said = [text for text in others if mentions(before, text)]
    if days := dates.readings(value):
        keys = [text for day in days for text in (f"{day:%m%d}", f"{day:%d%m}")]
        is_given = any(key in digits(text) for text in said for key in keys)
    elif len(number := digits(value)) >= _MOST_REDRAWN:
        runs = re.findall(r"\d(?:[ -]?\d)*", before)
        is_given = any(number[-_MOST_REDRAWN:] in digits(run) for run in runs)
    else:
        earlier = "".join(_words(" ".join(said), 1))
        is_given = any(word in earlier for word in _words(local, 5) + _words(domain, 4)[:1])
    places = [text for other, text in person.values.items() if _PLACE_FIELD.search(other)]
    is_placed = _PLACE_FIELD.search(field) and set(places) & set(said)
    return "context" if is_given or is_placed else None


def _cased(decoy: str, like: str) -> str:
    return decoy.upper() if like.isupper() else decoy.lower() if like.islower() else decoy


def other_days(value: str, rng: Random) -> Drawn:
    """Draw decoys for a date from its whole year, so that the true day is not their middle."""
    alike = [_cased(each, value) for each in dates.spelt_alike(value)]
    if len(alike) < CANDIDATES:
        return Drawn(rng.choices(alike, k=CANDIDATES - 1), 1 / 365)
    return Drawn(rng.sample([each for each in alike if each != value], CANDIDATES - 1), 1 / 365)


def shape_of(value: str) -> str:
    """A pattern for the values that have their digits in the same places."""
    parts = re.findall(r"\d|[^\W\d_]+|.", value)
    shape = (
        r"\d" if p.isdigit() else LETTERS.pattern if p.isalpha() else re.escape(p) for p in parts
    )
    return rf"(?<![\w])(?<!\d[-.,/]){''.join(shape)}(?![\w]|[-.,/]\d)"


def random_places(value: str, peers: Iterable[str]) -> list[int]:
    """Which of its digits, counted from the first, look random among values of its shape."""
    number, others = digits(value), [digits(each) for each in set(peers) - {value}]
    places = range(len(number))
    if len(others) < _LEAST_PEERS:
        if len(number) < _LEAST_DIGITS_ALONE or number.endswith("000"):
            return []
        shared = [k for k in places if others and all(o.startswith(number[:k]) for o in others)]
        places = places[max([1, *shared]) :]

    def looks_random(place: int) -> bool:
        counts = [sum(each[place] == digit for each in others) for digit in string.digits]
        return not any(counts) or bool(scipy.stats.chisquare(counts).pvalue > _UNEVEN)

    return list(filter(looks_random, places))


def other_numbers(passage: Passage, peers: Set[str], rng: Random) -> Drawn | None:
    """The value with its last random digits drawn anew. Its area code, or its prefix, stays."""
    value, places = passage.value, random_places(passage.value, peers)
    # A pretrained model knows which postcodes exist.
    if len(places) < _LEAST_REDRAWN or (
        _PLACE_FIELD.search(passage.field) and "@" not in passage.value
    ):
        return None
    most = _MOST_REDRAWN_ALONE if len(peers - {value}) < _LEAST_PEERS else _MOST_REDRAWN
    spots = [k for k, sign in enumerate(value) if sign.isdecimal()]
    redrawn = [spots[place] for place in places[-most:]]

    def with_digits(number: int) -> str:
        new = dict(zip(redrawn, str(number).zfill(len(redrawn)), strict=True))
        return "".join(new.get(k, sign) for k, sign in enumerate(value))

    drawn = map(with_digits, rng.sample(range(10 ** len(redrawn)), CANDIDATES))
    chance = _EMAIL_CHANCE if "@" in value else 10.0 ** -len(places)
    return Drawn([each for each in drawn if each != value][: CANDIDATES - 1], chance)


def others_of_column(value: str, typed: str, column: Sequence[str], rng: Random) -> Drawn:
    """Draw decoys with replacement from a column, which holds this person's value too.

    So a common value is as often a decoy as it is true, and being common gains it nothing.
    """
    chance = _EMAIL_CHANCE if "@" in value else best_guess(Counter(column), closed=False)
    if len(set(column)) < _LEAST_VALUES:
        return Drawn([], chance)

    def as_in_record(other: str) -> str:
        if other == typed or value == typed:
            return value if other == typed else other
        return _cased(plain(other) if value.isascii() else other, value)

    return Drawn(list(map(as_in_record, rng.choices(column, k=CANDIDATES - 1))), chance)
