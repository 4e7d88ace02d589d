"""A policy: the rules that a team has agreed on."""

from collections.abc import Collection
from pathlib import Path

from pydantic import Field

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.settings import Settings, parse_settings
from lacuna_eval.gate.rules import Rule, parse_rule
from lacuna_eval.io.mapping import read_mapping

_BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).with_name("policies").glob("*.yaml"))
}


class Policy(Settings):
    require: list[str] = Field(min_length=1)
    """Rules, which must all hold."""


def load_policy(name_or_path: str, present: Collection[str] = ()) -> list[Rule]:
    path = _BUILT_IN.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise LacunaError(
            f"There is no policy '{name_or_path}'. "
            f"Give a YAML file or one of {', '.join(_BUILT_IN)}."
        )
    policy = parse_settings(Policy, read_mapping(path), (), f"policy {name_or_path}")
    try:
        return [parse_rule(text, present) for text in policy.require]
    except LacunaError as error:
        raise LacunaError(f"policy {name_or_path}: {error}") from None
