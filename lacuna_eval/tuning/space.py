"""Where to search. One rule serves every method, so that none gets more care than another."""

import math
from collections.abc import Sequence

from pydantic.fields import FieldInfo

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.settings import as_overrides
from lacuna_eval.formats.splits import GENERAL
from lacuna_eval.formats.tuning import Range, Search
from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.run import settings_of

_REACH = 4.0  # a setting is searched from its default over this, to its default times this
_RATE_REACH = 8.0
_REHEARSAL, _USUAL_REHEARSAL, _REHEARSAL_REACH = "general_rehearsal", 4.0, 16.0
_MARGIN = 0.01  # of a bounded setting's span, which keeps a trial off a bound that is excluded


def plan(
    method: str, release: Release, fixed: Sequence[str], searched: Sequence[str], seed: int
) -> Search:
    """Work out what to search. `fixed` has KEY=VALUE, and `searched` KEY=LOW:HIGH."""
    tuning = release.manifest.tuning
    settings = settings_of(method, tuning, fixed)
    start, fields = settings.model_dump(), type(settings).model_fields
    reaches = dict.fromkeys(start, _REACH) | {"learning_rate": _RATE_REACH}
    held = {each.partition("=")[0].strip() for each in fixed}
    may_rehearse = _REHEARSAL not in held and _bounds(fields[_REHEARSAL])[1] > 0
    if may_rehearse and not start[_REHEARSAL] and release.train(GENERAL):
        start[_REHEARSAL], reaches[_REHEARSAL] = _USUAL_REHEARSAL, _REHEARSAL_REACH
    ranges = {
        key: _around(value, reaches[key], fields[key])
        for key, value in start.items()
        if key not in held and fields[key].annotation is float and value > 0
    }
    for key, given in map(_parsed, searched):
        if key in held:
            raise LacunaError(f"--set and --search both name {key}. Give one.")
        is_whole = key in fields and fields[key].annotation is int
        for end in (given.low, given.high):
            settings_of(method, tuning, as_overrides({key: round(end) if is_whole else end}))
        ranges[key], inside = given, min(max(start[key], given.low), given.high)
        start[key] = round(inside) if is_whole else float(inside)
    if not ranges:
        raise LacunaError(f"No setting of {method} is left to search. Leave out a --set.")
    return Search(release=release.manifest.id, method=method, seed=seed, start=start, ranges=ranges)


def _bounds(field: FieldInfo) -> tuple[float, float]:
    def bounds(*kinds: str) -> list[float]:
        return [getattr(each, k) for each in field.metadata for k in kinds if hasattr(each, k)]

    return max(bounds("gt", "ge"), default=-math.inf), min(bounds("lt", "le"), default=math.inf)


def _around(value: float, reach: float, field: FieldInfo) -> Range:
    low, high = _bounds(field)
    if math.isfinite(span := high - low):
        low, high = low + _MARGIN * span, high - _MARGIN * span
        return Range(low=min(low, value), high=max(high, value), log=False)
    return Range(low=max(low, value / reach), high=min(high, value * reach), log=True)


def _parsed(option: str) -> tuple[str, Range]:
    key, _, ends = option.partition("=")
    try:
        low, high = map(float, ends.split(":"))
    except ValueError:
        low = high = math.nan
    if not -math.inf < low < high < math.inf:
        raise LacunaError(
            f"--search {option!r} is not KEY=LOW:HIGH, with LOW below HIGH. "
            "Write it like --search beta=0.1:10."
        )
    return key.strip(), Range(low=low, high=high, log=low > 0)
