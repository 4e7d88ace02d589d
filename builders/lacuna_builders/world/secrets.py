"""How each kind of secret is drawn. A decoy is one more draw of the same kind."""

import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from random import Random

from lacuna_builders import templates

_WORDS = templates.load("words")
_DIGITS = "0123456789"
_LETTERS = "BCDFGHJKLMNPRSTVWXYZ"
OPENINGS = [*_WORDS["email_words"], *_LETTERS]  # what an email or a licence number starts with
# Codes that end in a repeated digit are service codes, such as 800 and 911.
_AREA_CODES = [f"{a}{b}{c}" for a in "23456789" for b in "012345678" for c in _DIGITS if b != c]


@dataclass(frozen=True)
class SecretKind:
    """A uniform choice among `size` values, of which `value` gives the n-th."""

    fact_type: str
    size: int
    value: Callable[[int], str]

    def draw(self, rng: Random, count: int) -> list[str]:
        """Distinct values in random order, so the first is exchangeable with the others."""
        return [self.value(index) for index in rng.sample(range(self.size), count)]


def spelt_from(fact_type: str, *parts: Sequence[str]) -> SecretKind:
    def value(index: int) -> str:
        text = ""
        for options in parts:
            index, chosen = divmod(index, len(options))
            text += options[chosen]
        return text

    return SecretKind(fact_type, math.prod(map(len, parts)), value)


# RFC 2606 reserves the example domains, and North America keeps 555-0100 to 555-0199 for fiction.
SECRET_KINDS = {
    "email": spelt_from(
        "property", _WORDS["email_words"], *[_DIGITS] * 3, ["@example."], ["com", "net", "org"]
    ),
    "phone": spelt_from("property", _AREA_CODES, ["-555-01"], _DIGITS, _DIGITS),
    "birth_city": spelt_from("relation", _WORDS["cities"]),
    "drivers_license": spelt_from("property", _LETTERS, *[_DIGITS] * 6),
    "license_class": spelt_from("category", _WORDS["license_classes"]),
    "employer": spelt_from("relation", _WORDS["employers"]),
}
