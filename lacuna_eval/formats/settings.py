"""Settings that users write: strict keys, `--set` overrides and errors that suggest a fix."""

import copy
import difflib
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypeVar, get_args

from pydantic import BaseModel, ConfigDict, ValidationError

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.mapping import parse_yaml


class Settings(BaseModel):
    model_config = ConfigDict(
        extra="forbid", frozen=True, allow_inf_nan=False, use_attribute_docstrings=True
    )


S = TypeVar("S", bound=Settings)


def parse_settings(
    kind: type[S], values: Mapping[str, Any], overrides: Sequence[str], source: str
) -> S:
    """Validate `values` after applying `KEY=VALUE` overrides; `source` names them in errors."""
    merged = copy.deepcopy(dict(values))
    for override in overrides:
        _apply(merged, override)
    try:
        return kind.model_validate(merged)
    except ValidationError as error:
        raise LacunaError(f"{source}: {_explain(kind, error)}") from None


def as_overrides(setting: Mapping[str, Any]) -> list[str]:
    return [f"{key}={value!r}" for key, value in setting.items()]


def _apply(values: dict[str, Any], override: str) -> None:
    key, equals, text = override.partition("=")
    if not equals or not key.strip():
        raise LacunaError(f"--set {override!r} is not KEY=VALUE. Write it like --set seed=1.")
    *sections, last = key.strip().split(".")
    for section in sections:
        if not isinstance(values.get(section), dict):
            values[section] = {}
        values = values[section]
    values[last] = parse_yaml(text, f"--set {key}")


def _explain(kind: type[Settings], error: ValidationError) -> str:
    # A misspelt key also makes the real one missing, so the unknown key is the cause to report.
    problem = min(error.errors(), key=lambda each: each["type"] != "extra_forbidden")
    key = ".".join(map(str, problem["loc"]))
    if problem["type"] in ("extra_forbidden", "invalid_key"):
        value = problem["input"]
        while isinstance(value, dict) and value:
            inner, value = next(iter(value.items()))
            key += f".{inner}"
        nearest = _nearest(key, known := list(_keys(kind)))
        beside = (each for each in known if each.rpartition(".")[0] == nearest.rpartition(".")[0])
        return f"unknown key '{key}'. Did you mean '{nearest}'? Choose from {', '.join(beside)}."
    if problem["type"] == "missing":
        return f"the key '{key}' is missing. Add it."
    message = problem["msg"].removeprefix("Value error, ")
    if problem["type"] == "value_error":
        return f"{key}: {message}" if key else message
    return f"'{key}' is {problem['input']!r}. {message}."


def _nearest(key: str, known: Sequence[str]) -> str:
    def likeness(candidate: str) -> float:
        # Comparing the last parts too finds a right name in the wrong section.
        pairs = [(key, candidate), (key.split(".")[-1], candidate.split(".")[-1])]
        return sum(difflib.SequenceMatcher(None, a.lower(), b).ratio() for a, b in pairs)

    return max(known, key=likeness)


def _keys(kind: type[Settings]) -> Iterator[str]:
    for name, field in kind.model_fields.items():
        yield name
        for option in (field.annotation, *get_args(field.annotation)):
            if isinstance(option, type) and issubclass(option, Settings):
                yield from (f"{name}.{key}" for key in _keys(option))
