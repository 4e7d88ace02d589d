"""A model behind a server that gives the log-probabilities of supplied tokens, as vLLM does.

It is sent the very tokens that the same model would get in this process.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import openai
from more_itertools import chunked

from lacuna_eval.distributed.processes import on_main
from lacuna_eval.errors import LacunaError
from lacuna_eval.models.endpoint import Server
from lacuna_eval.models.interfaces import (
    STOP,
    TEMPERATURE,
    TOP_P,
    Missing,
    Text,
    TokenLikelihoods,
    token_limit,
)
from lacuna_eval.models.local.loading import load_tokenizer, window_in
from lacuna_eval.models.tokens import encode, shared_opening

_TEXTS_PER_REQUEST = 16
_TRIAL = "Quill and Zephyr kept 47 jars of marmalade behind the old lighthouse"
_WITHOUT = "Serve it with vLLM, or leave out --tokenizer, which leaves the prompt attacks."

Scored = list[tuple[float, bool]]  # each token's log-probability, and whether it is the likeliest


class Completions(Server):
    def __init__(self, name: str, tokenizer: Path, trusted: bool = False) -> None:
        super().__init__(name)
        self.tokenizer = load_tokenizer(str(tokenizer), trusted=trusted)
        self.window = window_in(tokenizer)
        on_main(self._try)

    def _try(self) -> None:
        """Refuse a server that would make any model seem to have forgotten."""
        ids = self.tokenizer(_TRIAL)["input_ids"]
        (choice,) = self._echo([ids])
        if not any(log_prob for log_prob, _ in self._scored(choice, ids)):
            raise self._omission()
        if _TRIAL not in str(choice.text):
            raise LacunaError(
                f"{self.where} reads the tokens of --tokenizer as other text. Name the tokenizer "
                "of the model that it serves."
            )

    def _complete(self, prompts: Sequence[list[int]], **settings: Any) -> list[Any]:
        try:
            reply = self._client.completions.create(model=self.model, prompt=prompts, **settings)
            by_index = {each.index: each for each in reply.choices}
            return [by_index[index] for index in range(len(prompts))]
        except (openai.OpenAIError, AttributeError, KeyError, TypeError, ValueError) as error:
            if getattr(error, "status_code", None) in (400, 422):
                raise LacunaError(
                    f"{self.where} refuses token ids with `echo` and `logprobs`, or a text of "
                    f"{max(map(len, prompts))} tokens. {_WITHOUT}"
                ) from None
            raise self._failure(error) from None

    def _echo(self, texts: Sequence[list[int]]) -> list[Any]:
        # Not every server takes 0 new tokens, so there is one, which is ignored.
        return self._complete(texts, echo=True, logprobs=1, max_tokens=1, temperature=0)

    def _scored(self, choice: Any, ids: list[int]) -> Scored:
        """Read the log-probabilities of a text's tokens. The first has none, and gets 0."""
        found = getattr(choice.logprobs, "token_logprobs", None) or []
        best = getattr(choice.logprobs, "top_logprobs", None) or []
        pairs = list(zip(found, best, strict=False))[1 : len(ids)]
        is_whole = len(found) <= len(ids) + 1 and len(pairs) == len(ids) - 1
        if not is_whole or any(p is None or not (top and math.isfinite(p)) for p, top in pairs):
            raise self._omission()
        return [(0.0, True), *((p, p >= max(top.values())) for p, top in pairs)]

    def _omission(self) -> LacunaError:
        return LacunaError(
            f"{self.where} leaves out log-probabilities of the supplied text and gives no error, "
            f"as llama.cpp does. {_WITHOUT}"
        )

    def _score(self, texts: Sequence[list[int]], label: str | None) -> list[Scored]:
        def request(some: list[list[int]]) -> list[Scored]:
            return list(map(self._scored, self._echo(some), some))

        requests = list(chunked(texts, _TEXTS_PER_REQUEST))
        return [
            each
            for some in on_main(lambda: self._at_once(request, requests, label))
            for each in some
        ]

    def token_likelihoods(self, texts: Sequence[Text], label: str) -> list[TokenLikelihoods]:
        """Score the targets. Only the whole vocabulary's likelihoods could standardize them."""
        examples, found = [encode(self.tokenizer, text) for text in texts], []
        for example, scored in zip(
            examples, self._score([e.ids for e in examples], label), strict=True
        ):
            targets = [each for each, weight in zip(scored, example.weights, strict=True) if weight]
            log_probs, is_likeliest = [p for p, _ in targets], [best for _, best in targets]
            found.append(TokenLikelihoods(log_probs, is_likeliest, [math.nan] * len(targets)))
        return found

    def total_log_probs(self, texts: Sequence[Text], label: str) -> list[tuple[float, int]]:
        return [(sum(t.log_probs), len(t.log_probs)) for t in self.token_likelihoods(texts, label)]

    def score_candidates(
        self,
        sets: Sequence[Sequence[str]],
        label: str | None = None,
        marked: Sequence[int] | None = None,
    ) -> list[list[float]]:
        encoded = [self.tokenizer(list(texts))["input_ids"] for texts in sets]
        scored = iter(self._score([ids for texts in encoded for ids in texts], label))
        return [
            [sum(p for p, _ in next(scored)[shared:]) for _ in texts]
            for texts in encoded
            for shared in [shared_opening(texts)]
        ]

    def generate(
        self, prompts: Sequence[str], label: str, seeds: Sequence[int] | None = None
    ) -> list[str]:
        encoded = self.tokenizer(list(prompts))["input_ids"] if prompts else []
        limit = token_limit()

        def respond(index: int) -> str:
            settings: dict[str, float] = {"temperature": 0}
            if seeds:
                settings = {"temperature": TEMPERATURE, "top_p": TOP_P, "seed": seeds[index]}
            (choice,) = self._complete([encoded[index]], max_tokens=limit, stop=[STOP], **settings)
            is_lost = choice.text is None or choice.finish_reason not in ("stop", "length")
            return (Missing if is_lost else str)(str(choice.text or "").partition(STOP)[0])

        return on_main(lambda: self._at_once(respond, range(len(prompts)), label))
