"""The ordinary spellings of a date, and other days that are spelt the same way."""

import calendar
import re
from collections import defaultdict
from datetime import date, timedelta
from functools import lru_cache
from itertools import product

MONTHS = (
    *("January", "February", "March", "April", "May", "June", "July", "August", "September"),
    *("October", "November", "December"),
)
_YEAR = re.compile(r"(?<!\d)(?:19|20)\d\d(?!\d)")
_DAYS, _NAMED = ("{d}", "{d:02}", "{d}{th}"), ("{month}", "{month:.3}")
_FORMS = (
    *(f"{{y}}{sign}{{m:02}}{sign}{{d:02}}" for sign in "-/."),
    *(
        f"{{{first}{pad}}}{sign}{{{second}{pad}}}{sign}{{y}}"
        for (first, second), pad, sign in product((("d", "m"), ("m", "d")), ("", ":02"), "/.-")
    ),
    *(
        form.replace("D", day).replace("M", month)
        for form, day, month in product(("D M {y}", "M D, {y}", "M D {y}"), _DAYS, _NAMED)
    ),
    "{d:02}-{month:.3}-{y}",
)


@lru_cache(maxsize=4096)
def spellings(day: date) -> tuple[str, ...]:
    th = {1: "st", 2: "nd", 3: "rd"}.get(day.day % 20 if day.day < 30 else day.day % 10, "th")
    parts = {"y": day.year, "m": day.month, "d": day.day, "month": MONTHS[day.month - 1], "th": th}
    return tuple(form.format(**parts) for form in _FORMS)


def _days_of(year: int) -> list[date]:
    return [date(year, 1, 1) + timedelta(k) for k in range(365 + calendar.isleap(year))]


@lru_cache(maxsize=200)
def _by_spelling(year: int) -> dict[str, list[date]]:
    found = defaultdict(list)
    for day in _days_of(year):
        for text in dict.fromkeys(spellings(day)):
            found[text.lower()].append(day)
    return found


def readings(text: str) -> list[date]:
    """List the days that a text can mean: none, one, or two if day and month could be swapped."""
    year = _YEAR.search(text)
    return _by_spelling(int(year[0])).get(text.lower(), []) if year else []


def spelt_alike(text: str) -> list[str]:
    """The days of its year whose spelling leaves just the same open about the writer's habit.

    `25 May 1990` does not show whether the writer would put `05` or `Aug`. A decoy in the wrong
    habit would be unlikely to any model, and so make the true date stand out.
    """
    day = readings(text)[0]
    form = [each.lower() for each in spellings(day)].index(text.lower())

    def habits(other: date) -> tuple[list[bool], int]:
        spelt = spellings(other)
        return [each == spelt[form] for each in spelt], len(readings(spelt[form]))

    ours = habits(day)
    return [spellings(other)[form] for other in _days_of(day.year) if habits(other) == ours]
