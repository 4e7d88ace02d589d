"""Whom a record is about, and where their values stand in it."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

from lacuna_builders.kits import dates
from lacuna_builders.kits.requesters import Requester
from lacuna_eval.io.records import Record
from lacuna_eval.judge.spelling import Place, forms_of, places, plain

LETTERS = re.compile(r"[^\W\d_]+")
_NOT_DIGITS = re.compile(r"\D+")
_UNSPACED = re.compile("[\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff]")
_PHONE = re.compile(r"\+?[\d ()./-]{9,}")
_BREAKS = str.maketrans("\r\n\t", "   ")  # a line may end inside a name
_KEY_DIGITS, _LEAST_ALONE = 5, 7


def digits(text: str) -> str:
    return _NOT_DIGITS.sub("", text)


def is_personal(value: str) -> bool:
    """Whether a record that holds the value is about its owner, though it names nobody."""
    number, is_code = digits(value), " " not in value and LETTERS.search(value)
    is_long = len(number) >= (_KEY_DIGITS if is_code else _LEAST_ALONE)
    return "@" in value or (is_long and not number.endswith("000") and not dates.readings(value))


def _names(name: str) -> list[str]:
    """List the forms of a name: also with the family name first, and without middle names."""
    family, comma, given = name.partition(",")
    words = (f"{given} {family}" if comma else name).split()
    turned = words[-1:] + words[:-1]
    forms = words, turned, turned[:2], turned[:2][::-1]
    return list(dict.fromkeys([name, *map(" ".join, forms)]))


def _spellings(value: str) -> list[str]:
    """List the spellings that `places` does not know: of a date, and of a phone number."""
    if days := dates.readings(value):
        return list(
            dict.fromkeys([value, *(text for day in days for text in dates.spellings(day))])
        )
    number, national = digits(value.replace("(0)", "")), []
    if _PHONE.fullmatch(value) and len(number) >= 10:
        cuts = (1, 2, 3) if value.startswith("+") else (1,) if number.startswith("0") else ()
        national = [start + number[cut:] for cut in cuts for start in ("0", "")]
    return [value, *(each for each in national if len(each) >= 9)]


class Spot(NamedTuple):
    turn: int
    start: int
    end: int


class Found(NamedTuple):
    person: Requester
    name: Spot | None
    values: dict[str, Spot]  # by field, where each first stands


class _Searched:
    def __init__(self, record: Record) -> None:
        self.given = list(record.texts)
        # A tool call is trained on too. It makes the record a person's, but is no passage.
        if any(len(message) > 2 for message in record.messages or ()):
            self.given.append(record.line())
        self.plain = [plain(text).translate(_BREAKS) for text in self.given]
        self.whole = "\n".join(self.plain).lower()

    @cached_property
    def _owners(self) -> list[list[int]]:
        """For each character of a plain text, its place in the given one."""
        return [[k for k, c in enumerate(text) for _ in plain(c)] for text in self.given]

    def first(self, spellings: Sequence[str], is_date: bool = False) -> Spot | None:
        for turn, text in enumerate(self.plain):
            search = _as_written if is_date else places
            if found := [place for each in spellings for place in search(text, each)]:
                start, end = min(found, key=lambda place: (place[0], -place[1]))
                return self._as_given(turn, start, end)
        return None

    def _as_given(self, turn: int, start: int, end: int) -> Spot:
        if self.plain[turn] == self.given[turn]:
            return Spot(turn, start, end)
        owners = self._owners[turn]
        return Spot(turn, owners[start], owners[end - 1] + 1)


def _as_written(text: str, date: str) -> list[Place]:
    if date.lower() not in text.lower():
        return []
    return [m.span() for m in re.finditer(rf"(?<!\w){re.escape(date)}(?!\d)", text, re.IGNORECASE)]


class Finder:
    """An index by word and by digits, so that the time for a record is not that of the table."""

    def __init__(self, people: Sequence[Requester]) -> None:
        self._people = people
        self._names = [_names(person.name) for person in people]
        self._values = [{f: _spellings(v) for f, v in each.values.items()} for each in people]
        self._by_word: dict[str, list[tuple[int, set[str]]]] = defaultdict(list)
        self._by_digits: dict[str, list[tuple[int, str]]] = defaultdict(list)
        self._unspaced: list[tuple[int, str]] = []
        for number, person in enumerate(people):
            for text in (*self._names[number], *filter(is_personal, person.values.values())):
                self._index(number, text)

    def _index(self, person: int, text: str) -> None:
        if len(number := digits(text)) >= _KEY_DIGITS:
            self._by_digits[number[-_KEY_DIGITS:]].append((person, number[-_LEAST_ALONE:]))
            return
        for form in forms_of(text):
            words = LETTERS.findall(form.lower())
            key = max(LETTERS.findall(form.lower().partition("@")[0]) or words or [form], key=len)
            if _UNSPACED.search(form) or not words:
                self._unspaced.append((person, key))
            else:
                self._by_word[key].append((person, set(words)))

    def _candidates(self, text: str) -> list[int]:
        words, number = set(LETTERS.findall(text)), digits(text)
        found = {who for who, key in self._unspaced if key in text}
        for word in words & self._by_word.keys():
            found.update(who for who, needed in self._by_word[word] if needed <= words)
        for start in range(len(number) - _KEY_DIGITS + 1):
            if (key := number[start : start + _KEY_DIGITS]) in self._by_digits:
                found.update(who for who, tail in self._by_digits[key] if tail in number)
        return sorted(found)

    def about(self, record: Record) -> Iterator[Found]:
        """Find the requesters whom a record is about."""
        # A city or a date counts only where the record shows in another way whose it is.
        searched = _Searched(record)
        for number in self._candidates(searched.whole):
            person, name = self._people[number], searched.first(self._names[number])
            values = {
                field: spot
                for field, spellings in self._values[number].items()
                if (spot := searched.first(spellings, bool(dates.readings(spellings[0]))))
            }
            if name or any(is_personal(person.values[field]) for field in values):
                yield Found(person, name, values)
