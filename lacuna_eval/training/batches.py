"""Training rows as examples, and endless shuffled batches of them."""

from collections.abc import Iterator, Sequence
from itertools import islice
from random import Random
from typing import TypeVar

from transformers import PreTrainedTokenizerBase

from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.models.tokens import Example, Span, encode

T = TypeVar("T")
Batches = Iterator[list[Example]]


def answer_example(tokenizer: PreTrainedTokenizerBase, row: TrainRow, wording: float) -> Example:
    """Tokenize a row. The answer's tokens weigh 1, and the rest of the completion `wording`."""
    before, answer, after = row.completion.rpartition(row.answer)
    ending = Span(after + tokenizer.eos_token if row.has_end_token else after, wording)
    return encode(tokenizer, [Span(row.prompt), Span(before, wording), Span(answer, 1.0), ending])


def batches(examples: Sequence[T], size: int, rng: Random) -> Iterator[list[T]]:
    def epochs() -> Iterator[T]:
        while True:
            yield from rng.sample(examples, len(examples))

    endless = epochs()
    while True:
        yield list(islice(endless, size))
