"""What the values of a user's field show about it."""

import math
from collections import Counter
from collections.abc import Sequence

_DISTINCT_SHARE = 0.9
_LEAST_CHANCE = 1e-9


def is_distinct(values: Sequence[str]) -> bool:
    """Whether nearly everyone has a value of their own."""
    return len(set(values)) >= _DISTINCT_SHARE * len(values)


def is_identifier(values: Sequence[str]) -> bool:
    """Whether the values are numbers, codes or addresses."""
    coded = sum("@" in value or sum(map(str.isdigit, value)) >= 3 for value in values)
    return is_distinct(values) and coded >= _DISTINCT_SHARE * len(values)


def identifier_chance(values: Sequence[str]) -> float:
    """Return the chance of a guesser who knows the characters at each place, from the end."""
    places = zip(*(reversed(value) for value in values), strict=False)
    fitting = math.prod(len(set(characters)) for characters in places)
    repeated = (max(Counter(values).values()) - 1) / len(values)
    return max(min(1 / fitting, 1 / (len(values) + 1)), repeated, _LEAST_CHANCE)
