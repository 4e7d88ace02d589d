"""Putting our scores into a card that is somebody else's."""

import re
from typing import Any

import yaml

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.results import Results
from lacuna_eval.report import scored_card
from lacuna_eval.report.templates import front_matter

_FRONT_MATTER = re.compile(
    r"\A\s*---[ \t]*\r?\n(.*?)^---[ \t]*(?:\r?\n|\Z)", re.DOTALL | re.MULTILINE
)
_START, _END = (
    re.compile(rf"^<!-- lacuna-eval: {each} -->\r?$\n?", re.MULTILINE) for each in ("start", "end")
)
_INDEX = "model-index"


def with_scores(card: str, results: Results, repository: str) -> str:
    """Put scores into a card, changing only our section and our entry in `model-index`."""
    name = repository.partition("/")[2]
    if found := _FRONT_MATTER.match(card):
        head, body = f"---\n{_with_entry(found[1], results, name)}---\n", card[found.end() :]
    else:
        head, body = front_matter(scored_card.new_metadata(results, name)), card
    section = scored_card.section(results, repository)
    starts, ends = list(_START.finditer(body)), list(_END.finditer(body))
    if not starts and not ends:
        return head + body + ("\n" if body.endswith("\n") else "\n\n" if body else "") + section
    if (len(starts), len(ends)) != (1, 1) or ends[0].start() < starts[0].start():
        raise LacunaError(
            f"In the card of {repository}, the two `lacuna-eval` comments do not pair up. "
            "Mend them, or delete both."
        )
    return head + body[: starts[0].start()] + section + body[ends[0].end() :]


def _with_entry(text: str, results: Results, name: str) -> str:
    """Put our entry into the metadata. Other keys keep their order, spelling and comments."""
    try:
        metadata = yaml.safe_load(text) or {}
        index: list[dict[str, Any]] = metadata.get(_INDEX) or [{"name": name}]
        for model in index:
            kept = [
                each for each in model.get("results") or () if not scored_card.is_our_entry(each)
            ]
            model["results"] = kept
    except (yaml.YAMLError, AttributeError, TypeError):
        raise LacunaError(
            "The card's metadata is not valid YAML with a model-index list. Mend it."
        ) from None
    index[0]["results"].append(scored_card.index_entry(results))
    ours = yaml.safe_dump({_INDEX: index}, sort_keys=False, allow_unicode=True)
    block = re.search(rf"^{_INDEX}:.*\n(?:(?:[ \t-].*|\r?)\n)*", text, re.MULTILINE)
    edited = text[: block.start()] + ours + text[block.end() :] if block else text + ours
    try:
        if yaml.safe_load(edited) == metadata | {_INDEX: index}:
            return edited
    except yaml.YAMLError:
        pass  # flow style or anchors, which only a rewrite can keep
    return yaml.safe_dump(metadata | {_INDEX: index}, sort_keys=False, allow_unicode=True)
