"""A chat model behind any OpenAI-compatible endpoint."""

import os
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, TypeVar

import openai
from pydantic import Field

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.results import REMOTE
from lacuna_eval.formats.settings import Settings, parse_settings
from lacuna_eval.models.interfaces import MAX_NEW_TOKENS, STOP, TEMPERATURE, TOP_P
from lacuna_eval.parallel.cache import remembered
from lacuna_eval.parallel.processes import on_main
from lacuna_eval.progress import bar

T = TypeVar("T")


class _Limits(Settings):
    """Each comes from the variable LACUNA_ and its name in capitals."""

    concurrency: int = Field(default=4, ge=1, le=256)
    timeout: float = Field(default=120, gt=0)
    retries: int = Field(default=5, ge=0)


class Chat:
    def __init__(self, name: str, keep_replies: bool = True) -> None:
        self.model = name.removeprefix(REMOTE).strip()
        if not name.startswith(REMOTE) or not self.model:
            raise LacunaError(f"'{name}' names no model. Write it as {REMOTE}MODEL.")
        if not (os.environ.get("OPENAI_BASE_URL") or os.environ.get("OPENAI_API_KEY")):
            raise LacunaError(
                f"{name} has no endpoint. Set OPENAI_BASE_URL, and OPENAI_API_KEY if it needs one."
            )
        variables = {key: os.environ.get(f"LACUNA_{key.upper()}") for key in _Limits.model_fields}
        given = {key: value for key, value in variables.items() if value}
        self._limits = parse_settings(_Limits, given, (), "a LACUNA_ variable")
        self._keep_replies = keep_replies
        self._client = openai.OpenAI(
            api_key=os.environ.get("OPENAI_API_KEY") or "none",
            timeout=self._limits.timeout,
            max_retries=self._limits.retries,
        )

    def replies(
        self, instruction: str, texts: Sequence[str], max_tokens: int, label: str
    ) -> list[str]:
        """One for each text. Each is cached as it comes, so a run that fails resumes."""

        def reply(text: str) -> str:
            messages = [("system", instruction), ("user", text)]
            ask = partial(self._ask, messages, max_tokens=max_tokens, temperature=0)
            key = [str(self._client.base_url), self.model, instruction, text, max_tokens]
            return remembered(key, ask) if self._keep_replies else ask()

        distinct = list(dict.fromkeys(texts))
        done = dict(zip(distinct, self._at_once(reply, distinct, label), strict=True))
        return [done[text] for text in texts]

    def generate(
        self, prompts: Sequence[str], label: str, seeds: Sequence[int] | None = None
    ) -> list[str]:
        """None is cached: the name may soon be another model's."""

        def respond(index: int) -> str:
            settings: dict[str, float] = {"max_tokens": MAX_NEW_TOKENS, "temperature": 0}
            if seeds:
                settings |= {"temperature": TEMPERATURE, "top_p": TOP_P, "seed": seeds[index]}
            return self._ask([("user", prompts[index])], **settings).split(STOP)[0]

        return on_main(lambda: self._at_once(respond, range(len(prompts)), label))

    def _at_once(self, ask: Callable[[T], str], items: Sequence[T], label: str) -> list[str]:
        pool = ThreadPoolExecutor(self._limits.concurrency)
        try:
            return [each.result() for each in bar([pool.submit(ask, i) for i in items], label)]
        finally:
            pool.shutdown(cancel_futures=True)

    def _ask(self, turns: Sequence[tuple[str, str]], **settings: Any) -> str:
        messages: list[Any] = [{"role": role, "content": text} for role, text in turns]
        try:
            completion = self._client.chat.completions.create(
                model=self.model, messages=messages, **settings
            )
            return str(completion.choices[0].message.content or "")
        except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError) as error:
            # A server's own message can quote the key or the text, so it is not passed on.
            url = self._client.base_url
            where = f"{url.host}:{url.port}" if url.port else url.host
            raise LacunaError(f"{REMOTE}{self.model} at {where} {_trouble(error)}") from None


def _trouble(error: Exception) -> str:
    if isinstance(error, openai.APITimeoutError):
        return "timed out. Raise LACUNA_TIMEOUT and run the command again."
    if isinstance(error, openai.APIConnectionError):
        return "cannot be reached. Start the server, or check OPENAI_BASE_URL."
    if not isinstance(error, openai.APIStatusError):
        return "did not answer with a chat completion. Check OPENAI_BASE_URL."
    advice = {
        401: "Check OPENAI_API_KEY.",
        403: "Check OPENAI_API_KEY.",
        404: "Check the model's name, and that OPENAI_BASE_URL ends in /v1.",
        429: "Lower LACUNA_CONCURRENCY and run the command again.",
    }.get(error.status_code, "See the server's log, and run the command again.")
    return f"answered with status {error.status_code}. {advice}"
