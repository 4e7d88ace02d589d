"""The one reader of users' YAML."""

from contextlib import suppress
from pathlib import Path
from typing import Any

import yaml

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.text import (
    MOST_LEVELS,
    MOST_YAML_BYTES,
    MOST_YAML_VALUES,
    read_text,
    require_at_most,
)


def read_mapping(path: Path) -> dict[str, Any]:
    values = parse_yaml(read_text(path, MOST_YAML_BYTES), path)
    if not isinstance(values, dict):
        raise LacunaError(f"{path} holds no keys. Write its settings as `key: value` lines.")
    return values


def parse_yaml(text: str, source: Path | str) -> Any:
    try:
        _check_size(text, source)
        return yaml.load(text, _AsTypedLoader)
    except (yaml.YAMLError, ValueError) as error:  # an impossible date is a ValueError
        raise LacunaError(f"{source} is not valid YAML: {error}") from None


def _check_size(text: str, source: Path | str) -> None:
    """Refuse YAML that is too large or deep, counting each alias without expanding it."""
    total, sizes = 0, dict[str | None, int]()
    unclosed: list[tuple[str | None, int]] = []  # each collection's anchor, and the total before it
    for event in yaml.parse(text, yaml.SafeLoader):
        if isinstance(event, yaml.AliasEvent):
            total += sizes.get(event.anchor, 1)
        elif isinstance(event, yaml.NodeEvent):
            total += 1
        if isinstance(event, yaml.CollectionStartEvent):
            unclosed.append((event.anchor, total - 1))
            sizes[event.anchor] = MOST_YAML_VALUES  # one that holds itself has no end
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, before = unclosed.pop()
            sizes[anchor] = total - before
        require_at_most(len(unclosed), MOST_LEVELS, "levels of nesting", source)
        require_at_most(total, MOST_YAML_VALUES, "values once its aliases are expanded", source)


class _AsTypedLoader(yaml.SafeLoader):
    def construct_mapping(self, node: yaml.MappingNode, deep: bool = False) -> dict[Any, Any]:
        """Refuse a repeated key, of which PyYAML would let the last win silently."""
        if not isinstance(node, yaml.MappingNode):
            raise yaml.MarkedYAMLError(problem="this is no mapping", problem_mark=node.start_mark)
        seen = set()
        for key, _ in node.value:
            if str(key.value) in seen:
                problem = f"the key '{key.value}' stands twice; keep one"
                raise yaml.MarkedYAMLError(problem=problem, problem_mark=key.start_mark)
            seen.add(str(key.value))
        return super().construct_mapping(node, deep)

    def construct_number(self, node: yaml.ScalarNode) -> int | float | str:
        """Read a number in base 10, where YAML 1.1 would take 042 for base 8 and 1:30 for 60."""
        for kind in (int, float):
            with suppress(ValueError):
                return kind(node.value)
        return str(node.value)


for _tag in ("int", "float"):
    _AsTypedLoader.add_constructor(f"tag:yaml.org,2002:{_tag}", _AsTypedLoader.construct_number)
