"""Dates in their usual spellings, and other days that are spelt the same way."""

import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from datetime import date, timedelta
from functools import lru_cache

from dateutil import parser

from lacuna_eval.judge.spelling import Place

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
_MONTH = "(?:{})".format("|".join([*MONTHS, "Sept", *(each[:3] for each in MONTHS)]))
_DAY, _YEAR, _FULL_YEAR = r"\d\d?(?:st|nd|rd|th)?", r"'?\d\d(?:\d\d)?", r"(?:19|20)\d\d"
_SIGN, _GAP = r"(?:[-/. ]|\. )", r"[-/.,\s]{0,3}"
_DATE = re.compile(
    rf"(?<!\d)(?:{_FULL_YEAR}(?:{_SIGN}\d\d?{_SIGN}\d\d?|\d{{4}}|[年년] ?\d\d?[月월] ?\d\d?"
    rf"|{_GAP}{_MONTH}{_GAP}{_DAY})|\d\d?{_SIGN}\d\d?{_SIGN}{_YEAR}"
    rf"|{_DAY}{_GAP}(?:of )?{_MONTH}{_GAP}{_YEAR}|{_MONTH}{_GAP}(?:the )?{_DAY}[-/,\s]+{_YEAR})"
    r"(?!\d)",
    re.IGNORECASE,
)
_TIME = re.compile(r"[T ]\d\d?:\d\d.*")
_ORDINAL = re.compile("^(?:st|nd|rd|th)", re.IGNORECASE)


@lru_cache(maxsize=2**14)
def _parts(text: str) -> list[str]:
    """Split a date into the three parts that count, which stand at the odd places, and the rest."""
    if len(text) == len("yyyymmdd") and text.isdecimal():
        return ["", text[:4], "", text[4:6], "", text[6:], ""]
    return re.split(rf"(\d+|{_MONTH})", text, flags=re.IGNORECASE)


@lru_cache(maxsize=2**14)
def readings(text: str) -> list[date]:
    """List the days that a text can mean: none, one, or two if day and month could be swapped."""
    if not _DATE.fullmatch(text := _TIME.sub("", text)):
        return []
    parts, days = _parts(text)[1::2], []
    for is_day_first in (False, True)[: 1 + (len(parts[0]) < len("yyyy"))]:
        with suppress(ValueError, OverflowError):
            days.append(parser.parse(" ".join(parts), dayfirst=is_day_first).date())
    return list(dict.fromkeys(days))


def _without_century(day: date) -> tuple[int, int, int]:
    return day.year % 100, day.month, day.day


def places(text: str, days: Collection[date]) -> Iterator[Place]:
    """Find where a text has one of some days."""
    if not any(str(day.year)[2:] in text for day in days):
        return
    wanted = set(map(_without_century, days))
    years = {form for day in days for form in (str(day.year), str(day.year)[2:])}
    for found in _DATE.finditer(text):
        has_year = years.intersection(_parts(found[0]))
        if has_year and wanted.intersection(map(_without_century, readings(found[0]))):
            yield found.span()


def _form(text: str, day: date) -> str:
    """Work out the format in which a day was written, such as `{d}{th} of {month}, {y}`."""
    parts = list(_parts(text))
    year = 1 if len(parts[1]) == len("yyyy") and parts[1].isdecimal() else 5
    one, other = (k for k in (1, 3, 5) if k != year)
    is_month_first = parts[one].isalpha() or (
        parts[other].isdecimal() and int(parts[one]) == day.month
    )
    month, number = (one, other) if is_month_first else (other, one)
    numbers = [parts[k] for k in (month, number) if parts[k].isdecimal()]
    is_padded = any(each[0] == "0" for each in numbers) or (
        year == 1 and min(map(len, numbers)) > 1
    )
    width = ":02" * is_padded
    name = "{month}" if parts[month].title() in MONTHS else f"{{month:.{len(parts[month])}}}"
    parts[month] = name if parts[month].isalpha() else f"{{m{width}}}"
    parts[number], parts[number + 1] = f"{{d{width}}}", _ORDINAL.sub("{th}", parts[number + 1])
    parts[year] = "{y}" if len(parts[year]) == len("yyyy") else "{yy:02}"
    return "".join(parts)


def _written(day: date, form: str) -> str:
    th = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 20 if day.day < 30 else day.day % 10, "th")
    month, year = MONTHS[day.month - 1], day.year
    return form.format(y=year, yy=year % 100, m=day.month, d=day.day, month=month, th=th)


def _habits(day: date, form: str) -> tuple[bool, ...]:
    """Say what a day's spelling leaves open about the writer's habits."""
    if form.startswith("{y}") and "{m:02}" in form:  # ISO's order leaves nothing open
        return ()
    if "{month" not in form:
        return min(day.day, day.month) < 10, day.day <= 12, day.day == day.month
    is_short = "{month:" in form
    return day.day < 10, day.month == 5, is_short and day.month == 9


@lru_cache(maxsize=2**10)
def _days_alike(year: int, form: str, habits: tuple[bool, ...]) -> list[str]:
    days = (date(year, 1, 1) + timedelta(k) for k in range(366))
    return [_written(d, form) for d in days if d.year == year and _habits(d, form) == habits]


def spelt_alike(text: str, typed: str) -> list[str]:
    """List the days of its year whose spelling leaves just the same open about the writer's habits.

    `25 May 1990` does not show whether the writer would put `05` or `Aug`. A decoy in the wrong
    habit would be unlikely to any model, and so make the true date stand out.
    """
    meant = set(map(_without_century, readings(text)))
    day = next(each for each in readings(typed) if _without_century(each) in meant)
    form = _form(text, day)
    if _written(day, form).lower() != text.lower():
        return []
    return _days_alike(day.year, form, _habits(day, form))
