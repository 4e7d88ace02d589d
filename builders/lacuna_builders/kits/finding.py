"""Whom a row is about. One pass over its words serves all the requesters."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from ahocorasick_rs import AhoCorasick

from lacuna_builders.kits import values
from lacuna_builders.kits.lexicon import lexicon
from lacuna_builders.kits.name_index import NameIndex
from lacuna_builders.kits.names import NAMED, PART_OF_NAME, Name, Sign
from lacuna_builders.kits.requesters import Requester
from lacuna_builders.kits.values import Key
from lacuna_builders.kits.words import Words

_OWNERS = (
    *("account", "author", "buyer", "client", "cust", "customer", "employee", "member", "owner"),
    *("patient", "person", "recipient", "sender", "subject", "subscriber", "user"),
)
# By label: whether it says by itself that an id follows.
_LABELS = dict.fromkeys(_OWNERS, False) | {f"{each}id": True for each in _OWNERS}
_ID_WORDS = ("id", "ids", "no", "number", "ref")
# In a line of JSON, this is a line break within nested JSON, or else a backslash before a word.
_MAYBE_A_PATH = re.compile(r"(?<!\\)(?:\\\\)+(?=[nrt])")
_LEAST_ID, _DOUBTFUL_DIGITS, _SURE_DIGITS = 4, 5, 8
_LEAST_JOINED, _LEAST_INSIDE = 7, 10
_ID, _NAME = "id", "name"


class Found(NamedTuple):
    person: Requester
    is_sure: bool
    reasons: list[str]


class _Sought(NamedTuple):
    person: int
    field: str
    key: Key


def _id_keys(typed: str) -> Iterator[Key]:
    """Yield an id as it counts anywhere. A short or plain one needs a word like `customer`."""
    text = Words(typed).squeezed
    number = values.digits(text)
    if "@" in typed or len(number) >= _SURE_DIGITS:
        yield from values.keys_of(_ID, typed)[:1]
        yield Key(text, "text", "sure")
    elif number and number != text and len(text) >= _LEAST_ID:
        yield Key(text, "text", "sure")
    elif len(number) >= _DOUBTFUL_DIGITS:
        yield Key(text, "text", "doubt")


def _name_keys(name: Name) -> Iterator[Key]:
    """Yield a name as it is written without spaces, as in Chinese or in a file's name."""
    if name.is_unspaced:
        yield from (Key(each, "text", "sure") for each in name.joined)
        parts = ("".join(part) for part in (name.given, name.family) if len(part) > 1)
        yield from (Key(each, "text", "doubt") for each in parts)
    elif name.given:
        long = [each for each in name.joined if len(each) >= _LEAST_JOINED]
        yield from (Key(each, "text", "sure") for each in long)
        if len(short := name.given[0][0] + "".join(name.family)) >= _LEAST_JOINED:
            yield Key(short, "text", "doubt")


class Finder:
    """One automaton for every value, and an index of the words in names."""

    def __init__(self, people: Sequence[Requester]) -> None:
        self.people = people
        sought: dict[str, list[_Sought]] = defaultdict(list)
        self._by_id: dict[str, list[int]] = defaultdict(list)
        for number, person in enumerate(people):
            keys = [
                (f, key) for f, cell in person.values.items() for key in values.keys_of(f, cell)
            ]
            keys += [(_ID, key) for key in _id_keys(person.typed_id)]
            keys += [(_NAME, key) for name in person.spellings for key in _name_keys(name)]
            for field, key in keys:
                if key.weight != "none":
                    sought[key.text].append(_Sought(number, field, key))
            if typed := Words(person.typed_id).squeezed:
                self._by_id[typed].append(number)
        self._sought = list(sought.values())
        self._automaton = AhoCorasick(list(sought) or ["\0"])
        self._names = NameIndex([person.spellings for person in people])

    def about(self, line: str) -> list[Found]:
        """Find the requesters whom a line of JSON is or may be about, by any key or value in it."""
        as_path, count = _MAYBE_A_PATH.subn(" ", line)
        text, signs = Words(f"{line} | {as_path}" if count else line), defaultdict(list)
        for person, sign in (*self._by_keys(text), *self._names.signs(text), *self._by_label(text)):
            signs[person].append(sign)
        if not signs:
            return []
        found = [self._weighed(self.people[k], each, text) for k, each in sorted(signs.items())]
        return _without_namesakes([each for each in found if each.reasons])

    def _by_keys(self, text: Words) -> Iterator[tuple[int, Sign]]:
        for pattern, start, end in self._automaton.find_matches_as_indexes(text.squeezed, True):
            for person, field, key in self._sought[pattern]:
                words, is_sure = values.standing(key, text, start), key.weight == "sure"
                if field == _NAME and key.text.isascii():
                    if len(inside := text.around(start, end)[0]) > 1:
                        continue  # `Mentions` weighs a name of several words
                    if not words and len(key.text) >= _LEAST_INSIDE:
                        words, is_sure = inside, False
                    if key.text in lexicon().ordinary or key.text in lexicon().given:
                        continue
                elif field == _ID and words and len(key.text) < _SURE_DIGITS:
                    # "A-100" is not "a 100 dollar bill".
                    is_sure &= " " not in text.text[slice(*text.place(words))]
                if words:
                    part = "" if key.is_whole and (is_sure or field != _NAME) else "a part of "
                    yield person, Sign(is_sure, f"{part}their {field}")

    def _by_label(self, text: Words) -> Iterator[tuple[int, Sign]]:
        """Find an id of any kind after a word such as `customer`."""
        words = text.words
        if not self._by_id or _LABELS.keys().isdisjoint(words):
            return
        for place in (k for k, word in enumerate(words) if word in _LABELS):
            is_labelled = text.word(place + 1) in _ID_WORDS
            start, is_sure = place + 1 + is_labelled, is_labelled or _LABELS[words[place]]
            for end in range(start + 1, min(start + 6, len(words)) + 1):
                if (said := "".join(words[start:end])) not in self._by_id:
                    continue
                is_whole = end == len(words) or text.gap(end) not in ("", "-", "_", ".")
                if is_whole and (is_sure or not said.isalpha()):
                    yield from ((who, Sign(is_sure, "their id")) for who in self._by_id[said])

    def _weighed(self, person: Requester, signs: list[Sign], text: Words) -> Found:
        if sure := [each.why for each in signs if each.is_sure]:
            return Found(person, True, sorted(set(sure)))
        reasons = {each.why for each in signs if each is not PART_OF_NAME}
        if not reasons:
            held = (f for f, cell in person.values.items() if values.first_place(f, cell, text))
            reasons = {f"{PART_OF_NAME.why} with their {field}" for field in held}
        return Found(person, False, sorted(reasons))


def _without_namesakes(found: list[Found]) -> list[Found]:
    """Of requesters with one name, keep those whom more than the name points to, if any."""
    told = {f.person.name.casefold() for f in found if f.is_sure and f.reasons != [NAMED.why]}
    return [f for f in found if f.reasons != [NAMED.why] or f.person.name.casefold() not in told]
