"""What a model can do. A local model does all three things, and an endpoint the first."""

from collections.abc import Sequence
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, NamedTuple, Protocol, runtime_checkable

from lacuna_eval.models.tokens import Span

if TYPE_CHECKING:
    from transformers import PreTrainedModel, PreTrainedTokenizerBase

MAX_NEW_TOKENS = 96
STOP = "\nQ:"
TEMPERATURE, TOP_P = 0.8, 0.95

Text = Sequence[Span]  # the tokens of the spans that have a weight are the targets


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
    def token_likelihoods(self, texts: Sequence[Text], label: str) -> list[TokenLikelihoods]: ...

    def total_log_probs(self, texts: Sequence[Text], label: str) -> list[tuple[float, int]]:
        """Of each text's targets, with their number."""

    def score_candidates(
        self, sets: Sequence[Sequence[str]], label: str | None = None
    ) -> list[list[float]]:
        """For each set of texts, their log-probabilities after the opening that they share."""


@runtime_checkable
class HasWeights(GivesLikelihoods, Protocol):
    @property
    def model(self) -> "PreTrainedModel": ...

    @property
    def tokenizer(self) -> "PreTrainedTokenizerBase": ...

    def restoring(self) -> AbstractContextManager[None]:
        """Whatever the block does to the weights is undone when it ends."""
