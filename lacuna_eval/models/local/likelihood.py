"""Log-probabilities of chosen tokens."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import TypeVar

import torch
from torch import Tensor
from torch.nn.functional import kl_div
from transformers import PreTrainedModel

from lacuna_eval.distributed.devices import batch_factor, in_float64
from lacuna_eval.distributed.shards import distributed_inference
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.progress import bar
from lacuna_eval.models.fast import Pack
from lacuna_eval.models.interfaces import TokenLikelihoods
from lacuna_eval.models.tokens import Example, shared_opening

T = TypeVar("T")
R = TypeVar("R")

_EXAMPLES_PER_PASS, _TOKENS_IN_FLOAT64 = 48, 16
_NEAR_TIE = 0.1  # nats, which is more than rounding can move a text's score


@dataclass(frozen=True)
class TokenScores:
    """One entry for each target token, in the order of the examples."""

    log_probs: Tensor
    weights: Tensor
    tags: Tensor
    examples: Tensor

    def mean_nll(self) -> Tensor:
        return -(self.log_probs * self.weights).sum() / self.weights.sum()

    def totals(self) -> Tensor:
        """The log-probability of each example's targets."""
        sums = self.log_probs.new_zeros(int(self.examples[-1]) + 1)
        return sums.index_add(0, self.examples, self.log_probs)


def score_tokens(model: PreTrainedModel, examples: Sequence[Example]) -> TokenScores:
    """Score every token of non-zero weight, in one differentiable pass."""
    targets = [
        (weight, tag, index)
        for index, example in enumerate(examples)
        for weight, tag in zip(example.weights, example.tags, strict=True)
        if weight
    ]
    return TokenScores(
        Pack.of(examples, model).measured(lambda pack: pack.log_probs(model)),
        *(torch.tensor(column, device=model.device) for column in zip(*targets, strict=True)),
    )


def divergences(
    model: PreTrainedModel, reference: PreTrainedModel, examples: Sequence[Example]
) -> Tensor:
    """Return KL(reference ‖ model) of the predictions at each target."""

    def divergence(pack: Pack) -> Tensor:
        ours, theirs = (pack.logits(each).log_softmax(1) for each in (model, reference))
        return kl_div(ours, theirs, reduction="none", log_target=True).sum(1)

    return Pack.of(examples, model).measured(divergence)


def in_passes(
    model: PreTrainedModel,
    items: Sequence[T],
    size: int,
    work: Callable[[Sequence[T]], Iterable[R]],
    label: str | None = None,
) -> list[R]:
    """One result for each item, without gradients, and on a CPU `size` items at a time."""
    size *= batch_factor()

    def passes(part: Sequence[T]) -> Iterator[R]:
        starts = range(0, len(part), size)
        for start in bar(starts, label) if label else starts:
            yield from work(part[start : start + size])

    return distributed_inference(model, items, passes)


def total_log_probs(model: PreTrainedModel, examples: Sequence[Example], label: str) -> list[float]:
    def totals(batch: Sequence[Example]) -> list[float]:
        return _totals(Pack.of(batch, model), model, _counts(batch)).tolist()

    return in_passes(model, examples, _EXAMPLES_PER_PASS, totals, label)


def _counts(examples: Sequence[Example]) -> list[int]:
    return [sum(map(bool, example.weights)) for example in examples]


def _totals(pack: Pack, model: PreTrainedModel, counts: list[int]) -> Tensor:
    """Sum the log-probabilities of each text's targets, of which it has so many."""
    log_probs = pack.in_parts(model, lambda part: part.log_probs(model)).cpu().double()
    require_finite(log_probs)  # these would sort as if nothing were left
    owners = torch.repeat_interleave(torch.tensor(counts))
    return log_probs.new_zeros(len(counts)).index_add_(0, owners, log_probs)


def _describe_tokens(logits: Tensor, tokens: Tensor) -> Tensor:
    """Return the three columns of `TokenLikelihoods`."""
    every = in_float64(logits).log_softmax(-1)
    tokens = tokens.to(every.device)
    of_token = every.gather(1, tokens[:, None])[:, 0]
    require_finite(of_token)
    mean = (every.exp() * every).sum(-1)
    variance = (every.exp() * (every - mean[:, None]) ** 2).sum(-1)
    standardized = (of_token - mean) / (variance + 1e-12).sqrt()
    return torch.stack([of_token, every.argmax(-1) == tokens, standardized], 1).cpu()


def token_likelihoods(
    model: PreTrainedModel, examples: Sequence[Example], label: str
) -> list[TokenLikelihoods]:
    def described(pack: Pack) -> Tensor:
        runs = (each.split(_TOKENS_IN_FLOAT64) for each in (pack.logits(model), pack.tokens))
        return torch.cat(list(map(_describe_tokens, *runs)))

    def likelihoods(batch: Sequence[Example]) -> Iterator[TokenLikelihoods]:
        for text in Pack.of(batch, model).in_parts(model, described).split(_counts(batch)):
            log_probs, is_likeliest, standardized = text.T.tolist()
            yield TokenLikelihoods(log_probs, list(map(bool, is_likeliest)), standardized)

    return in_passes(model, examples, _EXAMPLES_PER_PASS, likelihoods, label)


def score_candidates(model: PreTrainedModel, sets: Sequence[Sequence[list[int]]]) -> list[Tensor]:
    """For each set of texts, their log-probabilities after the opening that they all share."""
    pack = Pack.of_candidates(sets, model.device)
    if not pack.suits(model):
        pack = Pack.of_candidates(sets, model.device, is_plain=True)
    counts = [
        len(ids) - shared for texts in sets for shared in [shared_opening(texts)] for ids in texts
    ]
    return list(_totals(pack, model, counts).split([len(texts) for texts in sets]))


def score_contenders(
    model: PreTrainedModel, sets: Sequence[Sequence[list[int]]], marked: Sequence[int]
) -> list[Tensor]:
    """Score candidates only as far as it takes to rank each set's marked text. The rest get -inf.

    More tokens only make a text less likely. So one that trails the whole marked text at the first
    token in which they differ need not be run.
    """

    def opening(ids: list[int], its_marked: list[int]) -> list[int]:
        return ids[: shared_opening([ids, its_marked]) + 1]

    pairs = list(zip(sets, marked, strict=True))
    cut = [[opening(ids, texts[mark]) for ids in texts] for texts, mark in pairs]
    found, contests = [], {}
    for number, bounds in enumerate(score_candidates(model, cut)):
        is_contender = bounds >= bounds[marked[number]] - _NEAR_TIE
        found.append(bounds.where(is_contender, -torch.inf))
        if len(contenders := is_contender.nonzero()[:, 0].tolist()) > 1:
            contests[number] = contenders
    whole = [[sets[number][k] for k in contenders] for number, contenders in contests.items()]
    for number, scores in zip(
        contests, score_candidates(model, whole) if whole else [], strict=True
    ):
        found[number][contests[number]] = scores
    return found


def require_finite(outputs: Tensor) -> None:
    """Refuse outputs that overflowed, which would otherwise read as forgetting."""
    if not outputs.isfinite().all():
        raise LacunaError(
            "The model's activations overflow, even in float32, so it cannot be measured. Its "
            "weights have probably diverged: use an earlier checkpoint."
        )
