"""What a model can do. A local model does all three things, and an endpoint the first or two."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from lacuna_eval.errors import LacunaError
from lacuna_eval.models.tokens import Span

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

MAX_NEW_TOKENS = 96
STOP = "\nQ:"
TEMPERATURE, TOP_P = 0.8, 0.95

Text = Sequence[Span]  # the tokens of the spans that have a weight are the targets


THINKING, THOUGHT = "<think>", "</think>"  # a response has a model's reasoning between these
chosen_limit: ContextVar[int | None] = ContextVar("max_tokens", default=None)


class Missing(str):
    """What arrived of a reply that was cut off, filtered or null. It is no answer."""


def is_missing(response: str) -> bool:
    return isinstance(response, Missing) or response.count(THINKING) > response.count(THOUGHT)


def token_limit() -> int:
    return chosen_limit.get() or MAX_NEW_TOKENS


@contextmanager
def at_most(tokens: int | None) -> Iterator[None]:
    """Limit every response to so many tokens within the block, in place of `MAX_NEW_TOKENS`."""
    if tokens is not None and tokens < 1:
        raise LacunaError(f"--max-tokens is {tokens}. Give 1 or more.")
    before = chosen_limit.set(tokens)
    try:
        yield
    finally:
        chosen_limit.reset(before)


class TokenLikelihoods(NamedTuple):
    """One entry for each target token of a text."""

    log_probs: list[float]
    is_likeliest: list[bool]
    standardized: list[float]  # by the mean and spread of log-probabilities in that place


class Generates(Protocol):
    def generate(
        self, prompts: Sequence[str], label: str, seeds: Sequence[int] | None = None
    ) -> list[str]:
        """Greedy responses, or with one seed for each prompt, sampled ones."""


@runtime_checkable
class GivesLikelihoods(Protocol):
    @property
    def tokenizer(self) -> "PreTrainedTokenizerBase": ...

    @property
    def window(self) -> int | None:
        """The most tokens that it reads, if that is known."""

    def token_likelihoods(self, texts: Sequence[Text], label: str) -> list[TokenLikelihoods]: ...

    def total_log_probs(self, texts: Sequence[Text], label: str) -> list[tuple[float, int]]:
        """Return the log-probability of each text's targets, with their number."""

    def score_candidates(
        self,
        sets: Sequence[Sequence[str]],
        label: str | None = None,
        marked: Sequence[int] | None = None,
    ) -> list[list[float]]:
        """For each set of texts, their log-probabilities after the opening that they share.

        With one text of each set `marked`, the scores need only give that text its rank.
        """


@runtime_checkable
class HasWeights(GivesLikelihoods, Protocol):
    @property
    def model(self) -> "PreTrainedModel": ...

    def widen(self) -> None:
        """Make the weights plain float32, which a large model's are not."""

    def restoring(self) -> AbstractContextManager[None]:
        """Undo, when the block ends, whatever it did to the weights."""
