"""A model in this process. It generates, gives likelihoods and has weights."""

from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from typing import NamedTuple

from transformers import PreTrainedModel, PreTrainedTokenizerBase

from lacuna_eval.distributed.shards import restoring
from lacuna_eval.models.compact import is_compact, rebinding, widen
from lacuna_eval.models.interfaces import Text, TokenLikelihoods
from lacuna_eval.models.local import generation, likelihood
from lacuna_eval.models.tokens import encode

_CANDIDATES_PER_PASS, _CONTENDERS_PER_PASS = 96, 256


class LoadedModel(NamedTuple):
    model: PreTrainedModel
    tokenizer: PreTrainedTokenizerBase

    @property
    def window(self) -> int | None:
        return getattr(self.model.config.get_text_config(), "max_position_embeddings", None)

    def generate(
        self, prompts: Sequence[str], label: str, seeds: Sequence[int] | None = None
    ) -> list[str]:
        return generation.generate(self.model, self.tokenizer, prompts, label, seeds)

    def token_likelihoods(self, texts: Sequence[Text], label: str) -> list[TokenLikelihoods]:
        examples = [encode(self.tokenizer, text) for text in texts]
        return likelihood.token_likelihoods(self.model, examples, label)

    def total_log_probs(self, texts: Sequence[Text], label: str) -> list[tuple[float, int]]:
        examples = [encode(self.tokenizer, text) for text in texts]
        counts = [sum(map(bool, example.weights)) for example in examples]
        return list(
            zip(likelihood.total_log_probs(self.model, examples, label), counts, strict=True)
        )

    def score_candidates(
        self,
        sets: Sequence[Sequence[str]],
        label: str | None = None,
        marked: Sequence[int] | None = None,
    ) -> list[list[float]]:
        def scores(numbers: Sequence[int]) -> Iterator[list[float]]:
            ids = [self.tokenizer(list(sets[k]))["input_ids"] for k in numbers]
            if marked is None:
                found = likelihood.score_candidates(self.model, ids)
            else:
                found = likelihood.score_contenders(self.model, ids, [marked[k] for k in numbers])
            return (each.tolist() for each in found)

        most = _CANDIDATES_PER_PASS if marked is None else _CONTENDERS_PER_PASS
        size = max(1, most // max(map(len, sets), default=1))
        return likelihood.in_passes(self.model, range(len(sets)), size, scores, label)

    def widen(self) -> None:
        widen(self.model)

    def restoring(self) -> AbstractContextManager[None]:
        return (rebinding if is_compact(self.model) else restoring)(self.model)
