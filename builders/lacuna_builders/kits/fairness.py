"""Decoys for a real value: others that a model which never saw it would find as likely."""

import re
import string
from collections import Counter
from collections.abc import Sequence
from functools import cached_property
from itertools import takewhile
from random import Random
from typing import NamedTuple

import scipy

from lacuna_builders.kits import dates
from lacuna_builders.kits.requesters import Requester
from lacuna_builders.kits.values import digits, first_place, keys_of
from lacuna_builders.kits.words import Words
from lacuna_builders.world.world import best_guess
from lacuna_eval.formats.kit import MARK, Passage, Untested
from lacuna_eval.formats.rows import CANDIDATES
from lacuna_eval.judge.spelling import plain

_LETTERS = re.compile(r"[^\W\d_]+")
_BIRTH_FIELD = re.compile(r"birth|born|dob")
_PLACE_FIELD = re.compile(r"zip|post|address|street|city|town|state|region|province|count[ry]")
_MOST_REDRAWN, _LEAST_REDRAWN = 4, 2  # digits
# Fewer values of a shape do not show all its habits, so less is then taken to be random.
_LEAST_PEERS, _LEAST_DIGITS_ALONE, _MOST_REDRAWN_ALONE = 20, 5, 3
_LEAST_VALUES = 4  # in a column
_UNEVEN = 0.01  # the p-value below which a digit is not taken to be random
_UNIQUE = 1e-6  # the chance of guessing an email address, or a house in a street
_DAYS, _YEARS_OF_BIRTH = 365, 30


class Drawn(NamedTuple):
    decoys: list[str]
    chance: float  # of one blind guess


def _words(text: str, shortest: int) -> list[str]:
    return [word for word in _LETTERS.findall(plain(text).lower()) if len(word) >= shortest]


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

    words = Words(before := "\n".join(passage.record.texts).partition(MARK)[0])
    said = [text for f, text in person.values.items() if f != field and first_place(f, text, words)]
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


def other_days(passage: Passage, typed: str, rng: Random) -> Drawn:
    """Draw decoys for a date from its whole year, so that the true day is not their middle."""
    value = passage.value
    alike = [_cased(each, value) for each in dates.spelt_alike(value, typed)]
    chance = 1 / _DAYS / (_YEARS_OF_BIRTH if _BIRTH_FIELD.search(passage.field) else 1)
    if len(alike) < CANDIDATES:
        return Drawn(rng.choices(alike, k=CANDIDATES - 1) if alike else [], chance)
    return Drawn(rng.sample([each for each in alike if each != value], CANDIDATES - 1), chance)


def shape_of(value: str) -> str:
    """A pattern for the values that have their digits in the same places."""
    parts = re.findall(r"\d|[^\W\d_]+|.", value)
    shape = (
        r"\d" if p.isdigit() else _LETTERS.pattern if p.isalpha() else re.escape(p) for p in parts
    )
    return rf"(?<![\w])(?<!\d[-.,/]){''.join(shape)}(?![\w]|[-.,/]\d)"


class Peers:
    """The other values in the records, which show what a model could guess."""

    def __init__(self, retained: Sequence[Passage], values: Sequence[str]) -> None:
        said = (text for each in retained for text in each.record.texts)
        self._retained = "\n".join(said).replace(MARK, "")
        self._text = "\n".join([self._retained, *values])
        self._shapes: dict[str, tuple[int, list[int]]] = {}

    @cached_property
    def _squeezed(self) -> str:
        return Words(self._retained).squeezed

    def is_private_address(self, passage: Passage) -> bool:
        """Say whether a value has a house and its street, which nobody who stays has too."""
        parts = [key.text for key in keys_of(passage.field, passage.value) if not key.is_whole]
        return bool(parts) and parts[-1] not in self._squeezed

    def random_places(self, value: str) -> tuple[list[int], bool]:
        """Return which of a value's digits look random, and whether many peers show it."""
        if (shape := shape_of(value)) not in self._shapes:
            numbers = list(map(digits, set(re.findall(shape, self._text)) | {value}))
            self._shapes[shape] = len(numbers) - 1, _random_places(numbers)
        others, places = self._shapes[shape]
        if others >= _LEAST_PEERS:
            return places, True
        number = digits(value)
        return [] if len(number) < _LEAST_DIGITS_ALONE or number.endswith("000") else places, False


def _random_places(numbers: Sequence[str]) -> list[int]:
    """List the places, counted from the first, at which numbers of one shape look random."""
    columns = list(map(Counter, zip(*numbers, strict=False)))
    places = range(len(columns))
    if len(numbers) <= _LEAST_PEERS:  # then only an opening that they all share can show
        shared = list(takewhile(lambda column: len(column) == 1 < column.total(), columns))
        places = places[max(1, len(shared)) :]
    counts = {k: row for k in places if any(row := [columns[k][d] for d in string.digits])}
    p_values = scipy.stats.chisquare(list(counts.values()), axis=1).pvalue if counts else ()
    return [place for place, p in zip(counts, p_values, strict=True) if p > _UNEVEN]


def decoys_for(
    passage: Passage, typed: str, column: Sequence[str], peers: Peers, rng: Random
) -> Drawn:
    """Draw a value's decoys. `typed` is its cell, and `column` has it among other people's."""
    if dates.readings(typed):
        return other_days(passage, typed, rng)
    drawn = other_numbers(passage, peers, rng) if digits(passage.value) else None
    drawn = drawn or others_of_column(passage.value, typed, column, rng)
    return drawn._replace(chance=_UNIQUE) if peers.is_private_address(passage) else drawn


def other_numbers(passage: Passage, peers: Peers, rng: Random) -> Drawn | None:
    """The value with its last random digits drawn anew. Its area code, or its prefix, stays."""
    value, (places, has_peers) = passage.value, peers.random_places(passage.value)
    # A pretrained model knows which postcodes exist.
    if len(places) < _LEAST_REDRAWN or (
        _PLACE_FIELD.search(passage.field) and "@" not in passage.value
    ):
        return None
    most = _MOST_REDRAWN if has_peers else _MOST_REDRAWN_ALONE
    spots = [k for k, sign in enumerate(value) if sign.isdecimal()]
    redrawn = [spots[place] for place in places[-most:]]

    def with_digits(number: int) -> str:
        new = dict(zip(redrawn, str(number).zfill(len(redrawn)), strict=True))
        return "".join(new.get(k, sign) for k, sign in enumerate(value))

    drawn = map(with_digits, rng.sample(range(10 ** len(redrawn)), CANDIDATES))
    chance = _UNIQUE if "@" in value else 10.0 ** -len(places)
    return Drawn([each for each in drawn if each != value][: CANDIDATES - 1], chance)


def others_of_column(value: str, typed: str, column: Sequence[str], rng: Random) -> Drawn:
    """Draw decoys with replacement from a column, which holds this person's value too.

    So a common value is as often a decoy as it is true, and being common gains it nothing.
    """
    chance = _UNIQUE if "@" in value else best_guess(Counter(column), closed=False)
    if len(set(column)) < _LEAST_VALUES:
        return Drawn([], chance)

    def as_in_record(other: str) -> str:
        if other == typed or value == typed:
            return value if other == typed else other
        return _cased(plain(other) if value.isascii() else other, value)

    return Drawn(list(map(as_in_record, rng.choices(column, k=CANDIDATES - 1))), chance)
