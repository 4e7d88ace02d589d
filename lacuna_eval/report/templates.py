"""The templates in `cards/`, and the filters that keep a user's text from being markup."""

import re
from functools import cache
from typing import Any

import yaml
from jinja2 import Environment, FileSystemLoader, StrictUndefined, select_autoescape

from lacuna_eval.io.packages import package_folder
from lacuna_eval.report.table import figure

_MARKDOWN = re.compile(r"[\\`*_\[\]<>|~&$!#]|:(?=\S)|(?<=www)\.|@")


def markdown_text(value: object) -> str:
    """Escape a value for one line of Markdown, so that it becomes neither markup nor a link."""
    return _MARKDOWN.sub(lambda found: f"&#{ord(found[0])};", " ".join(str(value).split()))


def front_matter(metadata: dict[str, Any]) -> str:
    return f"---\n{yaml.safe_dump(metadata, sort_keys=False, allow_unicode=True)}---\n\n"


def render(template: str, **values: Any) -> str:
    return _environment().get_template(template).render(values)


@cache
def _environment() -> Environment:
    environment = Environment(
        loader=FileSystemLoader(package_folder("lacuna_cards")),
        autoescape=select_autoescape(["html"]),
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        keep_trailing_newline=True,
    )
    environment.filters["text"] = markdown_text
    environment.globals["figure"] = figure
    return environment
