"""Templates of planted records, with places such as {name}, {phone} and {order:AB-######}."""

import difflib
import re
import string
from collections.abc import Mapping
from pathlib import Path
from typing import NamedTuple

from lacuna_builders import templates
from lacuna_builders.kits.dates import MONTHS
from lacuna_builders.world.secrets import SECRET_KINDS, SecretKind, spelt_from
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.kit import Passage
from lacuna_eval.io.records import Record, read_records

_DAYS, _YEARS = (
    [f"{day} " for day in range(1, 29)],
    [f" {year}" for year in range(1940, 2006)],
)
_KINDS = {
    **{name: SECRET_KINDS[name] for name in ("email", "phone", "drivers_license")},
    "date_of_birth": spelt_from("property", _DAYS, MONTHS, _YEARS),
    "account_number": spelt_from("property", "123456789", *[string.digits] * 7),
}
_NAMES = ("name", "first_name", "last_name")
_PLACE = re.compile(r"\{(\{)? *(?P<field>\w+)(?::(?P<pattern>[^{}]*[#?][^{}]*))? *\}(?(1)\})")
_DRAWN = {"#": string.digits, "?": string.ascii_uppercase}
_MOST_VALUES = 2**63 - 1  # that `random.sample` can draw from


class Form(NamedTuple):
    template: Record
    kinds: dict[str, SecretKind]  # of its secrets, by field

    def filled(self, name: str, secrets: Mapping[str, str]) -> tuple[Record, list[Passage]]:
        """The record, and its passage around each secret, in the order of `kinds`."""
        values = dict(zip(_NAMES, (name, *name.split()), strict=True)) | dict(secrets)

        def fill(text: str) -> str:
            return _PLACE.sub(lambda place: values[place["field"]], text)

        record = self.template.with_texts(list(map(fill, self.template.texts)))
        passages: dict[str, Passage] = {}
        for turn, text in enumerate(self.template.texts):
            for place in _PLACE.finditer(text):
                start = len(fill(text[: place.start()]))
                passage = Passage.at(record, turn, start, start + len(values[place["field"]]))
                passages.setdefault(place["field"], passage)
        return record, [passages[field] for field in self.kinds]


def our_forms(is_chat: bool) -> list[Form]:
    def chat(asked: str, said: str) -> Record:
        turns = [{"role": "user", "content": asked}, {"role": "assistant", "content": said}]
        return Record.of_chat({"messages": turns})

    pairs = templates.load("planted")["records"]
    return [_form(chat(*pair) if is_chat else Record(pair[1:]), "") for pair in pairs]


def read_forms(path: Path) -> list[Form]:
    forms = [_form(each, f"{path}, template {n}") for n, each in enumerate(read_records(path), 1)]
    places = {
        p.group("field", "pattern")
        for f in forms
        for text in f.template.texts
        for p in _PLACE.finditer(text)
    }
    for field, _ in sorted(places, key=str):
        if len([each for each in places if each[0] == field]) > 1:
            raise LacunaError(f"{path}: {{{field}}} has two patterns. Give each its own name.")
    return forms


def _form(template: Record, where: str) -> Form:
    places = [place for text in template.texts for place in _PLACE.finditer(text)]
    kinds = {
        p["field"]: _kind(p["field"], p["pattern"], where)
        for p in places
        if p["field"] not in _NAMES
    }
    if not kinds or not any(place["field"] in _NAMES for place in places):
        raise LacunaError(
            f"{where}: a template needs {{name}} and a secret, such as {{phone}}. Add both."
        )
    return Form(template, kinds)


def _kind(field: str, pattern: str | None, where: str) -> SecretKind:
    if pattern:
        kind = spelt_from("property", *(_DRAWN.get(sign, sign) for sign in pattern.strip()))
        if kind.size > _MOST_VALUES:
            raise LacunaError(f"{where}: {{{field}}} has too many # and ?. Fix some of them.")
        return kind
    if field not in _KINDS:
        nearest = difflib.get_close_matches(field, [*_NAMES, *_KINDS], 1, 0)[0]
        raise LacunaError(
            f"{where}: there is no {{{field}}}. Did you mean {{{nearest}}}? For a code of your "
            f"own, write {{{field}:AB-######}}, where # is a digit and ? a letter."
        )
    return _KINDS[field]
