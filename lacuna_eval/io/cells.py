"""A workbook's cell as its sheet shows it, in the formats where that is certain."""

import datetime
import re
from decimal import ROUND_HALF_UP, Decimal
from typing import Any, NamedTuple

_TOO_LONG = 10**15  # a spreadsheet keeps 15 digits of a number
_BY_LOCALE = ("mm-dd-yy", "m/d/yy h:mm")  # the built-in dates, which each reader sees differently
_LITERAL = r'"[^"]*"|\\.|\[\$[^]-]*(?:-\w+)?\]|_.|[-+()/:,. $€£¥]'
_AMOUNT = re.compile(rf"((?:{_LITERAL})*?)(#,##)?0(?:\.(0+))?(%?)((?:{_LITERAL})*)")
_MONTHS = "January February March April May June July August September October November December"


class Unshown(NamedTuple):
    """A cell whose text is uncertain. It is an error only once somebody asks for that text."""

    coordinate: str

    def __str__(self) -> str:
        return f"the cell {self.coordinate}"


def as_shown(cell: Any) -> str | Unshown:
    value, form = cell.value, cell.number_format.partition(";")[0]
    if value is None or isinstance(value, str | bool):
        return "" if value is None else str(value).upper() if isinstance(value, bool) else value
    if isinstance(value, int | float):
        is_plain = value > 0 or form == cell.number_format  # zero and below may have other forms
        shown = _number(Decimal(f"{value:.15g}"), form) if is_plain else None
    else:
        shown = None if form in _BY_LOCALE else _date(value, form)
    return shown or Unshown(cell.coordinate)


def _literal(part: str) -> str:
    return re.sub(r'"([^"]*)"|\\(.)|\[\$([^]-]*)(?:-\w+)?\]|_.', r"\1\2\3", part)


def _number(value: Decimal, form: str) -> str | None:
    if abs(value) >= _TOO_LONG:
        return None
    if form in ("General", "@"):
        return f"{value:f}"
    if amount := _AMOUNT.fullmatch(form):
        before, grouped, decimals, percent, after = amount.groups("")
        size = abs(value * 100 if percent else value)
        rounded = size.quantize(Decimal(10) ** -len(decimals), ROUND_HALF_UP)
        digits = f"{rounded:{',' * bool(grouped)}f}"
        return "-" * (value < 0) + _literal(before) + digits + percent + _literal(after)
    # A mask such as 000-000-0000 is where a workbook keeps leading zeros.
    parts = re.findall(rf"[0#]|{_LITERAL}", form)
    if "".join(parts) != form or value != abs(int(value)) or {",", "."} & set(parts):
        return None
    left, shown = list(f"{int(value)}"), []
    for place, part in reversed(list(enumerate(parts))):
        if part not in ("0", "#"):
            shown.append(_literal(part))
        elif not left:
            shown.append(part.strip("#"))
        else:
            shown.append(left.pop() if {"0", "#"} & set(parts[:place]) else "".join(left))
    return "".join(reversed(shown)) if {"0", "#"} & set(parts) else None


def _date(value: object, form: str) -> str | None:
    if not isinstance(value, datetime.datetime):
        return None
    month = _MONTHS.split()[value.month - 1]
    fields = {
        **{"yyyy": f"{value:%Y}", "yy": f"{value:%y}", "dd": f"{value:%d}", "d": str(value.day)},
        **{"mmmm": month, "mmm": month[:3], "mm": f"{value:%m}", "m": str(value.month)},
        **{"hh:mm:ss": f"{value:%H:%M:%S}", "h:mm:ss": f"{value.hour}:{value:%M:%S}"},
        **{"hh:mm": f"{value:%H:%M}", "h:mm": f"{value.hour}:{value:%M}"},
    }
    form = form.removeprefix("[$-409]")  # American English
    parts = re.findall(rf"(?i)h+:mm(?::ss)?|y+|m+|d+|{_LITERAL}", form)
    if "".join(parts) != form or "[$-" in form:
        return None
    shown = [fields.get(part.lower()) if part[0].isalpha() else _literal(part) for part in parts]
    return None if None in shown else "".join(map(str, shown))
