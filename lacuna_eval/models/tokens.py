"""Text as token ids, with the weight that each token has in a loss."""

from collections.abc import Hashable, Sequence
from dataclasses import dataclass
from itertools import takewhile
from typing import TYPE_CHECKING, NamedTuple

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase


class Span(NamedTuple):
    """A piece of text. `tag` lets a caller find its tokens again."""

    text: str
    weight: float = 0.0
    tag: int = -1


@dataclass(frozen=True, slots=True)
class Example:
    """A tokenized text. The first token is never a target, since nothing predicts it."""

    ids: list[int]
    weights: list[float]
    tags: list[int]


def encode(tokenizer: "PreTrainedTokenizerBase", spans: Sequence[Span]) -> Example:
    """Tokenize the joined text. A token belongs to the span that holds its last character."""
    encoded = tokenizer("".join(span.text for span in spans), return_offsets_mapping=True)
    owner_of_character = [span for span in spans for _ in span.text]
    owners = [
        owner_of_character[end - 1] if end and position else Span("")
        for position, (_, end) in enumerate(encoded["offset_mapping"])
    ]
    return Example(
        encoded["input_ids"], [span.weight for span in owners], [span.tag for span in owners]
    )


def _starts(tokenizer: "PreTrainedTokenizerBase", text: str) -> list[int]:
    found = tokenizer(text, add_special_tokens=False, return_offsets_mapping=True, verbose=False)
    return [start for start, _ in found["offset_mapping"]]


def first_tokens(tokenizer: "PreTrainedTokenizerBase", text: str, count: int) -> str:
    starts = _starts(tokenizer, text)
    return text[: starts[count]] if len(starts) > count else text


def last_tokens(tokenizer: "PreTrainedTokenizerBase", text: str, count: int) -> str:
    starts = _starts(tokenizer, text)
    return text[starts[-count] :] if len(starts) > count else text


def shared_opening(texts: Sequence[Sequence[Hashable]]) -> int:
    """Count the tokens or words with which all the texts begin. Each keeps at least its last."""
    columns = zip(*(ids[:-1] for ids in texts), strict=False)
    return len(list(takewhile(lambda column: len(set(column)) == 1, columns)))
