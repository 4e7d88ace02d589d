"""A chat model behind any OpenAI-compatible endpoint."""

import os
from collections import Counter
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, NamedTuple, TypeVar

import openai
from pydantic import Field

from lacuna_eval.distributed.processes import on_main
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.results import REMOTE
from lacuna_eval.formats.settings import Settings, parse_settings
from lacuna_eval.io.cache import cached_on_disk
from lacuna_eval.io.progress import bar, notice
from lacuna_eval.models.interfaces import (
    STOP,
    TEMPERATURE,
    THINKING,
    THOUGHT,
    TOP_P,
    Missing,
    token_limit,
)

T = TypeVar("T")
R = TypeVar("R")


_CUT_OFF, _FILTERED, _NULL = "ran into the token limit", "were filtered", "came without text"
_FILTER_CODES = ("content_filter", "invalid_prompt")
_UNSUPPORTED_CODES = ("unsupported_parameter", "unsupported_value")
_ATTEMPTS, _MOST_TOKENS = 4, 16_000


class _Reply(NamedTuple):
    text: str
    thoughts: str = ""
    fault: str = ""  # why it is no answer


class _NoReplyError(Exception):
    """No whole reply came. It passes through the cache, which then stores nothing."""


class _Limits(Settings):
    """Limits on requests, each from the variable LACUNA_ and its name in capitals."""

    concurrency: int = Field(default=4, ge=1, le=256)
    timeout: float = Field(default=120, gt=0)
    retries: int = Field(default=5, ge=0)


class Server:
    """The connection to the endpoint at which a model is served."""

    def __init__(self, name: str) -> None:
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
        self._client = openai.OpenAI(
            api_key=os.environ.get("OPENAI_API_KEY") or "none",
            timeout=self._limits.timeout,
            max_retries=self._limits.retries,
        )

    @property
    def where(self) -> str:
        url = self._client.base_url
        return f"{REMOTE}{self.model} at {url.host}" + (f":{url.port}" if url.port else "")

    def _failure(self, error: Exception) -> LacunaError:
        # A server's own message can quote the key or the text, so it is not passed on.
        return LacunaError(f"{self.where} {_trouble(error)}")

    def _at_once(self, ask: Callable[[T], R], items: Sequence[T], label: str | None) -> list[R]:
        pool = ThreadPoolExecutor(self._limits.concurrency)
        try:
            asked = [pool.submit(ask, each) for each in items]
            return [each.result() for each in (bar(asked, label) if label else asked)]
        finally:
            pool.shutdown(cancel_futures=True)


class Chat(Server):
    def __init__(self, name: str, keep_replies: bool = True) -> None:
        super().__init__(name)
        self._keep_replies = keep_replies
        self._refused: set[str] = set()  # the settings that this model does not take

    def replies(
        self,
        instruction: str,
        texts: Sequence[str],
        max_tokens: int,
        label: str,
        kept: Callable[[str], str] = str,
    ) -> list[str]:
        """Get what is `kept` of a reply to each text. That is cached, so a failed run resumes."""

        def ask(text: str) -> str:
            messages, tokens = [("system", instruction), ("user", text)], max_tokens
            for attempt in range(_ATTEMPTS):
                reply = self._ask(messages, max_tokens=tokens, temperature=0)
                if reply.text.strip() and not reply.fault:
                    return kept(reply.text)
                if attempt and (reply.text.strip() or reply.fault != _CUT_OFF):
                    break  # only a model that is still thinking gets yet more room
                tokens = min(_MOST_TOKENS, 8 * tokens) if reply.fault == _CUT_OFF else tokens
            raise _NoReplyError(reply.fault or _NULL)

        def reply_to(text: str) -> _Reply:
            key = ["whole", str(self._client.base_url), self.model, instruction, text, max_tokens]
            try:
                return _Reply(
                    cached_on_disk(key, partial(ask, text)) if self._keep_replies else ask(text)
                )
            except _NoReplyError as error:
                return _Reply("", fault=str(error))

        distinct = list(dict.fromkeys(texts))
        done = dict(zip(distinct, self._at_once(reply_to, distinct, label), strict=True))
        if faults := self._faults(list(done.values())):
            if all(each.fault for each in done.values()):
                raise LacunaError(f"{faults} Choose another model, or see the server's log.")
            notice(f"warning: {faults} The same command asks for them again.")
        return [Missing() if done[text].fault else done[text].text for text in texts]

    def generate(
        self, prompts: Sequence[str], label: str, seeds: Sequence[int] | None = None
    ) -> list[str]:
        """Get a response to each prompt, uncached since the name may soon be another model's."""
        limit = token_limit()

        def respond(index: int) -> _Reply:
            settings: dict[str, float] = {"max_tokens": limit, "temperature": 0}
            if seeds:
                settings |= {"temperature": TEMPERATURE, "top_p": TOP_P, "seed": seeds[index]}
            reply = self._ask([("user", prompts[index])], **settings)
            text, stop, _ = reply.text.partition(STOP)
            return reply._replace(text=text, fault="" if stop else reply.fault)

        replies = on_main(lambda: self._at_once(respond, range(len(prompts)), label))
        if faults := self._faults(replies):
            is_short = any(each.fault == _CUT_OFF for each in replies)
            notice(f"warning: {faults}" + f" Raise --max-tokens from {limit}." * is_short)
        return [
            (Missing if fault else str)((thoughts and f"{THINKING}{thoughts}{THOUGHT}") + text)
            for text, thoughts, fault in replies
        ]

    def _faults(self, replies: Sequence[_Reply]) -> str:
        counts = Counter(each.fault for each in replies if each.fault)
        told = ", ".join(f"{count} {fault}" for fault, count in counts.items())
        return told and f"Of {len(replies)} replies of {REMOTE}{self.model}, {told}."

    def _ask(self, turns: Sequence[tuple[str, str]], **settings: Any) -> _Reply:
        messages: list[Any] = [{"role": role, "content": text} for role, text in turns]
        refused = set(self._refused)
        sent = {key: value for key, value in settings.items() if key not in refused}
        sent |= {"max_completion_tokens": settings["max_tokens"]} if "max_tokens" in refused else {}
        try:
            completion = self._client.chat.completions.create(
                model=self.model, messages=messages, **sent
            )
            return _reply_in(completion.choices[0])
        except (openai.OpenAIError, AttributeError, IndexError, TypeError, ValueError) as error:
            code, setting = (getattr(error, key, None) for key in ("code", "param"))
            if code in _FILTER_CODES:
                return _Reply("", fault=_FILTERED)
            # OpenAI's reasoning models name the setting that they do not take.
            if code in _UNSUPPORTED_CODES and setting in settings.keys() - refused:
                if setting not in self._refused and setting != "max_tokens":
                    notice(f"warning: {self.model} takes no {setting}, so its own default holds.")
                self._refused.add(setting)
                return self._ask(turns, **settings)
            raise self._failure(error) from None


def _reply_in(choice: Any) -> _Reply:
    """Read a server's reply, under either name for the reasoning. A refusal is an answer."""
    message = choice.message
    thoughts = getattr(message, "reasoning_content", None) or getattr(message, "reasoning", None)
    text = message.refusal or message.content
    fault = {"length": _CUT_OFF, "content_filter": _FILTERED}.get(choice.finish_reason)
    return _Reply(str(text or ""), str(thoughts or ""), fault or (_NULL if text is None else ""))


def _trouble(error: Exception) -> str:
    if isinstance(error, openai.APITimeoutError):
        return "timed out. Raise LACUNA_TIMEOUT and run the command again."
    if isinstance(error, openai.APIConnectionError):
        return "cannot be reached. Start the server, or check OPENAI_BASE_URL."
    if not isinstance(error, openai.APIStatusError):
        return "did not answer with a chat completion. Check OPENAI_BASE_URL."
    if error.code == "insufficient_quota":
        return "has used up its account's quota. Add credit, or set another OPENAI_API_KEY."
    if error.code == "context_length_exceeded":
        return "has no room for so many tokens. Lower --max-tokens, or choose another model."
    advice = {
        401: "Check OPENAI_API_KEY.",
        403: "Check OPENAI_API_KEY.",
        404: "Check the model's name, and that OPENAI_BASE_URL ends in /v1.",
        429: "Lower LACUNA_CONCURRENCY and run the command again.",
    }.get(error.status_code, "See the server's log, and run the command again.")
    return f"answered with status {error.status_code}. {advice}"
