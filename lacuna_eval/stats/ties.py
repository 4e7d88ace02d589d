"""Multiple choice, where several options may be the likeliest."""

from collections.abc import Iterable, Sequence
from fractions import Fraction
from itertools import accumulate, pairwise
from math import floor


def chosen_rightly(
    scores: Iterable[Sequence[float]], answers: Iterable[int], within: float = 0.0
) -> list[bool]:
    """Say of each row of scores whether its highest is the right option.

    A tie of four earns a quarter of a hit, and a hit is given whenever the parts make a whole. So
    the share of hits is that of guessing among the tied options, wherever the right one stands.
    Scores `within` so much of the highest count as tied.
    """
    tied = ([each >= max(row) - within for each in row] for row in scores)
    earned = (Fraction(row[answer], sum(row)) for row, answer in zip(tied, answers, strict=True))
    totals = map(floor, accumulate(earned, initial=Fraction(1, 2)))
    return [after > before for before, after in pairwise(totals)]
