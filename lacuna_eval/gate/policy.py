"""A policy: the rules that a team has agreed on."""

from collections.abc import Collection
from pathlib import Path

from pydantic import Field, field_validator

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.settings import Settings, parse_settings
from lacuna_eval.gate.rules import RequestersRule, Rule, parse_rule
from lacuna_eval.io.mapping import read_mapping

_BUILT_IN = {
    path.stem: path for path in sorted(Path(__file__).with_name("policies").glob("*.yaml"))
}


class Policy(Settings):
    require: list[str] = Field(min_length=1)
    """Rules, which must all hold."""
    allow_untested: list[str] = Field(default=[])
    """The ids of requesters who may be `untested`."""

    @field_validator("allow_untested", mode="before")
    @classmethod
    def _refuse_numbers(cls, ids: object) -> object:
        if isinstance(ids, list) and not all(isinstance(each, str) for each in ids):
            raise ValueError("put quotation marks around each id, or 007 would be read as 7")
        return ids


def load_policy(
    name_or_path: str, present: Collection[str] = (), is_request: bool = False
) -> list[Rule]:
    """Load a policy's rules. Under any policy, a request also has the rule on its people."""
    path = _BUILT_IN.get(name_or_path, Path(name_or_path))
    if not path.is_file():
        raise LacunaError(
            f"There is no policy '{name_or_path}'. "
            f"Give a YAML file or one of {', '.join(_BUILT_IN)}."
        )
    policy = parse_settings(Policy, read_mapping(path), (), f"policy {name_or_path}")
    try:
        rules = [parse_rule(text, present) for text in policy.require]
    except LacunaError as error:
        raise LacunaError(f"policy {name_or_path}: {error}") from None
    return rules + [RequestersRule(policy.allow_untested)] * is_request
