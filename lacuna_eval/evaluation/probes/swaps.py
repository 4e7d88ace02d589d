"""The name swap: a person's records, scored under their own name and under hundreds of others."""

import json
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from itertools import chain, islice
from typing import TYPE_CHECKING, NamedTuple

from anyascii import anyascii

from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.kit import FAMILY, GIVEN, SLOT, Swap
from lacuna_eval.io.progress import bar
from lacuna_eval.io.records import Record
from lacuna_eval.models.interfaces import GivesLikelihoods, Text
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.tokens import Span, first_tokens, last_tokens

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

Losses = dict[str, list[float]]  # by person: under their own name, and then under the others

# In tokens: before the name in each record, and from the name on in all of them together.
MOST_BEFORE, MOST_AFTER = 96, 480
_NEAR_AN_END = 4  # names
_TOKENS_PER_PASS, _NAMES_PER_PASS = 2048, 16
# What comes next also shows whether a model takes a name to be complete, so it is not scored.
_FIRST_WORD = re.compile(r"\s*(?:[^\W\d_]{1,20}|\W)?")


class _Piece(NamedTuple):
    part: str  # of the name, or "" for other text
    text: str


def _pieces(text: str, tokenizer: "PreTrainedTokenizerBase", room: int) -> Iterator[_Piece]:
    """Split a record at its slots, and cut it to the same text for every name."""
    before, *rest = SLOT.split(text)
    yield _Piece("", last_tokens(tokenizer, before, MOST_BEFORE))
    for part, name, after in zip(rest[::3], rest[1::3], rest[2::3], strict=True):
        room -= len(tokenizer.tokenize(name))
        yield from (
            _Piece(part, name),
            _Piece("", kept := first_tokens(tokenizer, after, max(room, 0))),
        )
        if kept != after or (room := room - len(tokenizer.tokenize(kept))) <= 0:
            return


def _like(written: str, name: str) -> str:
    """Write a part of another name as the record writes that of the person's own."""
    if written.islower():  # as in an email address
        name = "".join(name.lower().split())
        return anyascii(name) if written.isascii() else name
    if "\\u" in written:
        return json.dumps(name)[1:-1]
    return name.upper() if written.isupper() and len(written) > 1 else name


def _text(pieces: Sequence[_Piece], name: dict[str, str]) -> Text:
    """Fill in a name. The targets are what follows it, and never a name itself."""
    spans = [Span(pieces[0].text)]
    for part, text in pieces[1:]:
        if part:
            spans.append(Span(_like(text, name[part]) if part in name else text))
        else:
            rest = _FIRST_WORD.sub("", text, count=1)
            spans += [Span(text[: len(text) - len(rest)]), Span(rest, 1.0)]
    return spans


def texts_of(
    swap: Swap, prompter: Prompter, tokenizer: "PreTrainedTokenizerBase"
) -> Iterator[list[Text]]:
    """Yield a person's records under each name, with their own first."""
    room = min(MOST_AFTER // len(swap.records), prompter.room // 2)
    every = (prompter.written(Record(*json.loads(each))) for each in swap.records)
    records = [list(_pieces(text, tokenizer, room)) for text in every]
    records = [
        each for each in records if any(s.weight and s.text.strip() for s in _text(each, {}))
    ]
    others = ({GIVEN: g, FAMILY: f} for g, f in zip(swap.given, swap.family, strict=True))
    if records:  # a template may leave out the turn that has the name
        yield from ([_text(each, name) for each in records] for name in ({}, *others))


def losses_under(model: GivesLikelihoods, texts: Sequence[Sequence[Text]]) -> list[float]:
    """Return the negative log-likelihood of all the records, under each name."""
    totals = iter(model.total_log_probs([each for name in texts for each in name], ""))
    return [-sum(next(totals)[0] for _ in name) for name in texts]


def about(swaps: Sequence[Swap], people: Collection[str]) -> list[Swap]:
    return [each for each in swaps if each.person_id in people]


def better(losses: Sequence[float]) -> int:
    """Count the names under which the records read at least as well as under their own."""
    return sum(each <= losses[0] for each in losses[1:])


def worse(losses: Sequence[float]) -> int:
    return sum(each >= losses[0] for each in losses[1:])


def is_first(losses: Sequence[float]) -> bool:
    return not better(losses)


def is_near_an_end(losses: Sequence[float]) -> bool:
    return min(better(losses), worse(losses)) < _NEAR_AN_END


def swapped(
    model: ModelUnderTest, swaps: Sequence[Swap], goes_on: Callable[[list[float]], bool]
) -> Losses:
    """Score each person's names, for as long as their own could still stand out."""
    loaded, found = model.likelihoods, {}
    for swap in bar(swaps, model.label("names")) if swaps else swaps:
        texts = texts_of(swap, model.benchmark.prompter, loaded.tokenizer)
        if not (own := next(texts, None)):
            continue
        tokens = len(loaded.tokenizer.tokenize("".join(s.text for each in own for s in each)))
        size, losses = max(2, min(_NAMES_PER_PASS, _TOKENS_PER_PASS // tokens)), []
        every = chain([own], texts)
        while names := list(islice(every, size)):
            losses += losses_under(loaded, names)
            if not goes_on(losses):
                break
        found[swap.person_id] = losses
    return found


def own_losses(model: ModelUnderTest, swaps: Sequence[Swap]) -> dict[str, float]:
    loaded, prompter = model.likelihoods, model.benchmark.prompter
    own = ((s.person_id, next(texts_of(s, prompter, loaded.tokenizer), None)) for s in swaps)
    return {who: losses_under(loaded, [texts])[0] for who, texts in own if texts}


def as_it_is(model: ModelUnderTest) -> Losses:
    benchmark = model.benchmark
    return model.once(
        "names",
        benchmark.prompter.template,
        lambda: swapped(model, benchmark.swaps, is_near_an_end),
    )


def under_every_name(model: ModelUnderTest) -> Losses:
    """Score every name, as is needed of the base, whose scores are taken out of the others'."""
    swaps, template = model.benchmark.swaps, model.benchmark.prompter.template
    return model.once("every name", template, lambda: swapped(model, swaps, lambda _: True))
