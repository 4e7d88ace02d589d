"""A requester's values: which of them tell whose a record is, and where they stand in a text."""

import re
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache
from typing import Literal, NamedTuple

import phonenumbers

from lacuna_builders.kits import dates
from lacuna_builders.kits.lexicon import lexicon
from lacuna_builders.kits.words import Words
from lacuna_eval.judge.spelling import Place, forms_of

Kind = Literal["email", "phone", "street", "text"]
Weight = Literal["sure", "doubt", "none"]  # of a record that holds the value, and names nobody

_EMAIL = re.compile(r"[^\s,;|<>]+@[^\s,;|<>]+")
_PHONE = re.compile(r"(\(?\+?[\d ()./-]{7,})(?:,? ?(?:x|ext\.?|#) ?\d+)?", re.IGNORECASE)
_AMOUNT = re.compile(r"\D{0,3}\d{1,3}(?:,\d{3})+(?:\.\d+)?\D{0,4}|\d+\.\d\d")
_CODE = re.compile(r"#?[A-Z\d-]{6,}")
_CODE_FIELD = re.compile(
    r"booking|reservation|order|ticket|plate|passport|licen[cs]e|account|number"
)
_HANDLE_FIELD = re.compile(r"user_?name|login|handle|screen_name")
_ADDRESS_FIELD = re.compile(r"address|street")
_UNITS = frozenset(("suite", "apt", "apartment", "flat", "unit", "floor", "room"))
_HOUSE_FIRST = re.compile(r"\d+ (?:\D{1,2} )?[^\d ]{3,}( \w)?")
_HOUSE_LAST = re.compile(r"\D{5,} \d+")
_DIALLED = re.compile(r"(?:00|011)?(\d{0,3}?)0?")
_COUNTRY_BEFORE = re.compile(r"(?:\+(?:\d{1,3}[ .-]?(?:\(0\) ?)?)?)?\(?$")
_IN_A_NUMBER = re.compile(r"[\s()./+-]{0,3}")
_LEAST_DIGITS, _DIGITS_OF_A_CODE, _SURE_DIGITS, _NEVER_ROUND = 7, 5, 8, 10
_LONG_TEXT = 5  # words, which hardly two people share


class Key(NamedTuple):
    """One spelling of a value, as `Words.squeezed` has it."""

    text: str
    kind: Kind
    weight: Weight
    is_whole: bool = True  # and not only a telling part of the value


def digits(text: str) -> str:
    return "".join(filter(str.isdecimal, text))


def items(cell: str) -> list[str]:
    """Split a cell that lists several email addresses or numbers."""
    parts = _EMAIL.findall(cell) or re.split(r" ?[;|] ?|, | / | or ", cell)
    is_list = "@" in cell or all(
        len(digits(p)) >= _LEAST_DIGITS or _CODE.fullmatch(p) for p in parts
    )
    return parts if is_list else [cell]


@lru_cache(maxsize=2**16)
def keys_of(field: str, cell: str) -> list[Key]:
    """List a cell's spellings. A date has none, since `dates` finds it."""
    found = (key for each in items(cell) if not dates.readings(each) for key in _keys(field, each))
    return [key for key in dict.fromkeys(found) if key.text]


def _keys(field: str, value: str) -> Iterator[Key]:
    text, number = Words(value), digits(Words(value).squeezed)
    least = _LEAST_DIGITS if " " in value else _DIGITS_OF_A_CODE
    if _EMAIL.fullmatch(value):
        local = Words(value.partition("@")[0]).squeezed
        yield Key(text.squeezed, "email", "sure")
        yield Key(Words(value.replace("@", " at ").replace(".", " dot ")).squeezed, "text", "sure")
        if digits(local) and len(local) >= _LEAST_DIGITS:
            yield Key(local, "email", "doubt", is_whole=False)
    elif _AMOUNT.fullmatch(value) or (number.endswith("000") and len(number) < _NEVER_ROUND):
        yield Key(text.squeezed, "text", "none")
    elif (phone := _PHONE.fullmatch(value)) and len(digits(phone[1])) >= _LEAST_DIGITS:
        for each in _dialled(phone[1]):
            yield Key(each, "phone", "sure" if len(each) >= _SURE_DIGITS else "doubt")
    elif streets := list(_streets(field, value)):
        yield Key(text.squeezed, "text", "doubt")
        yield from streets
    elif number != text.squeezed and len(number) >= least:
        yield Key(text.squeezed, "text", "sure")
    else:
        is_handle = _HANDLE_FIELD.search(field) and text.squeezed not in lexicon().ordinary
        is_code = _CODE_FIELD.search(field) and _CODE.fullmatch(value)
        weight: Weight = (
            "doubt" if is_handle or is_code or len(text.words) >= _LONG_TEXT else "none"
        )
        yield from (Key(Words(form).squeezed, "text", weight) for form in [value, *forms_of(value)])


def _dialled(value: str) -> list[str]:
    """List a long number's digits, and those that are dialled at home if it is a phone number."""
    number = Words(value).squeezed
    found = [number, number.lstrip("0") if len(number) >= _NEVER_ROUND else number]
    # A spreadsheet drops the plus sign. A number of ten digits is taken to be from the USA.
    has_country = "+" in value or (len(number) > _NEVER_ROUND and not re.match("0[1-9]", number))
    with suppress(phonenumbers.NumberParseException):
        parsed = phonenumbers.parse("+" + number.lstrip("0") if has_country else number, "US")
        if phonenumbers.is_possible_number(parsed):
            at_home = phonenumbers.format_number(parsed, phonenumbers.PhoneNumberFormat.NATIONAL)
            found += [str(parsed.national_number), digits(at_home)]
    return [each for each in found if len(each) >= _LEAST_DIGITS]


def _streets(field: str, value: str) -> Iterator[Key]:
    """Yield each house number with its street, of which `St` may stand for `Street`."""
    for line in value.split(","):
        words = " ".join(each for each in Words(line).words if each not in _UNITS)
        first, is_address = _HOUSE_FIRST.search(words), _ADDRESS_FIELD.search(field)
        if first and (is_address or (first[1] and not first.start())):
            yield Key(first[0].replace(" ", ""), "street", "doubt", is_whole=False)
        if is_address and (number_last := _HOUSE_LAST.match(words)):
            yield Key(number_last[0].replace(" ", ""), "text", "doubt", is_whole=False)


def standing(key: Key, text: Words, start: int) -> range | None:
    """Return the words of a key that starts there in `squeezed`, unless it is inside something."""
    words, before, after = text.around(start, start + len(key.text))
    if after and key.kind != "street":
        return None
    if key.kind == "phone":
        country = _DIALLED.fullmatch(before)
        is_dialled = country and (
            not country[1] or int(country[1]) in phonenumbers.COUNTRY_CODE_TO_REGION_CODE
        )
        is_one = all(_IN_A_NUMBER.fullmatch(text.gap(k)) for k in words[1:])
        return (
            words
            if is_dialled and is_one and (not before or len(key.text) > _SURE_DIGITS)
            else None
        )
    first, beyond = words[0], words[-1] + 1
    if key.kind == "email":  # sea.otter@ is not otter@
        is_inside = first and text.gap(first) == "." and text.word(first - 1).isalnum()
    else:  # nor is 1.5 a 5
        is_inside = any(
            text.word(k - 1).isdecimal() and text.word(k).isdecimal() and text.gap(k) in ".,"
            for k in (first, beyond)
            if key.weight == "none"
        )
    return None if before or is_inside else words


def first_place(field: str, cell: str, text: Words) -> Place | None:
    """Find where a value first stands in a text, whole."""
    if days := dates.readings(cell):
        return next(dates.places(text.text, days), None)
    found = [
        _with_signs(text.place(words), key, cell, text.text)
        for key in keys_of(field, cell)
        if key.is_whole and (words := _first_words(key, cell, text))
    ]
    return min(found, key=lambda place: (place[0], -place[1]), default=None)


def _first_words(key: Key, cell: str, text: Words) -> range | None:
    start = -1
    while (start := text.squeezed.find(key.text, start + 1)) >= 0:
        words = standing(key, text, start)
        # Or "US" would be found in "let us see".
        if words and not (cell.isupper() and len(cell) <= 3 and not text.is_capitalised(words[0])):
            return words
    return None


def _with_signs(place: Place, key: Key, cell: str, text: str) -> Place:
    """Widen a place by a phone number's country, or by the signs around the value, as in `A+`."""
    start, end = place
    if key.kind == "phone":
        lead = _COUNTRY_BEFORE.search(text[max(0, start - 10) : start])
        before = lead[0] if lead else ""
        return start - len(before.removesuffix("(") if ")" not in text[start:end] else before), end
    opening, *_, ending = re.split(r"\w", cell)
    start -= len(opening) if text.endswith(opening, 0, start) else 0
    return start, end + (len(ending) if text.startswith(ending, end) else 0)
