"""What a model is trained on, in the kinds of row that TRL, Axolotl and LLaMA-Factory read."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.record_files import as_json, read_rows

Message = dict[str, Any]
Chat = dict[str, Any]  # what a chat template is given: `messages`, and perhaps `tools` and more

INPUT = "input"  # of an Alpaca row, which stays apart since trainers join it in two ways
_SAID = ("reasoning_content", "reasoning", "thinking", "content", INPUT, "tool_calls")
_CHATS = ("messages", "conversations", "conversation", "chosen_messages")
_REPLIES = ("completion", "chosen")
_ROLES = {"human": "user", "gpt": "assistant", "observation": "tool", "function_call": "assistant"}
_THOUGHTS, _CALLS = ("reasoning", "thinking"), ("tool_use", "tool_call")


class Record(NamedTuple):
    """A text or a chat, as the strings in it that can hold a person's data."""

    texts: list[str]
    chat: Chat | None = None

    @classmethod
    def of_chat(cls, chat: Chat) -> "Record":
        texts: list[str] = []
        _each_said(chat, texts.append)
        return cls(texts, chat)

    def with_texts(self, texts: Sequence[str]) -> "Record":
        given = iter(texts)
        return Record(list(texts), self.chat and _each_said(self.chat, lambda _: next(given)))

    def roles(self) -> list[str]:
        """Say who says each text. A plain text is the model's own."""
        if not self.chat:
            return ["assistant"]
        return [each["role"] for each in self.chat["messages"] for _ in said_in(each)]

    def line(self) -> str:
        """Write the record as a line of JSON, in the form that TRL reads."""
        return as_json(self.chat or {"text": self.texts[0]}) + "\n"


def said_in(message: Message) -> list[str]:
    return Record.of_chat({"messages": [message]}).texts


def _each_said(chat: Chat, change: Callable[[str], object]) -> Chat:
    """Change each string that a chat's messages say, in the order in which templates write them."""

    def inside(value: Any, is_said: bool) -> Any:
        if isinstance(value, dict):
            return {k: inside(each, is_said or k == "arguments") for k, each in value.items()}
        if isinstance(value, list):
            return [inside(each, is_said) for each in value]
        return change(value) if is_said and isinstance(value, str) else value

    messages = [
        each | {key: inside(each[key], key != "tool_calls") for key in _SAID if key in each}
        for each in chat["messages"]
    ]
    return chat | {"messages": messages}


def read_records(path: Path) -> Iterator[Record]:
    """Yield a file's records but the empty ones."""
    is_empty = True
    for row in read_rows(path):
        if (record := record_of(row.fields)) is None:
            raise LacunaError(
                f"{path}, row {row.number}: there is no 'text', no 'messages' with 'role' and "
                "'content', and no other form that trainers read. Give each record in one of those."
            )
        if any(map(str.strip, record.texts)):
            is_empty = False
            yield record
    if is_empty:
        raise LacunaError(f"{path} has no records. Check that it is the right file.")


def record_of(row: Mapping[str, Any]) -> Record | None:
    """Return what a trainer makes of a row, or None if the row is of no known kind.

    Of a preference pair, that is the prompt with the chosen answer.
    """
    # JSON allows half an emoji, which nothing else does.
    sound = json.loads(as_json(row).encode(errors="replace"))
    cells = {key.strip().lower(): value for key, value in sound.items() if value is not None}
    try:
        return _record(cells)
    except (ValueError, TypeError, KeyError, AttributeError):
        return None


def is_undesired(row: Mapping[str, Any]) -> bool:
    """Say whether a row is an example of what not to say, as KTO has them."""
    return any(row.get(key) is False for key in ("label", "kto_tag"))


def _record(cells: dict[str, Any]) -> Record | None:
    reply = next((cells[key] for key in _REPLIES if key in cells), None)
    if chat := next(filter(None, map(cells.get, _CHATS)), None):
        messages = _parsed(chat)
        if isinstance(reply, dict):
            messages = [*messages, reply]
        elif isinstance(reply, str) and _message(messages[-1])["role"] != "assistant":
            messages = [*messages, {"role": "assistant", "content": reply}]
    elif cells.get("text"):
        return Record(["".join([cells["text"]])])
    elif "instruction" in cells:
        messages = [
            {"role": role, "content": said}
            for pair in _parsed(cells.get("history") or [])
            for role, said in zip(("user", "assistant"), pair, strict=True)
        ] + [
            {"role": "user", "content": cells["instruction"], INPUT: cells.get(INPUT, "")},
            {"role": "assistant", "content": cells.get("output") or cells.get("response") or reply},
        ]
    elif isinstance(reply, list):  # which may repeat a prompt that is given as text
        messages = [*prompt, *reply] if isinstance(prompt := cells.get("prompt"), list) else reply
    elif reply is not None or "prompt" in cells:
        return Record(["".join([cells.get("prompt", ""), reply or cells.get("response", "")])])
    elif "segments" in cells:
        return Record(["".join(each["text"] for each in cells["segments"])])
    else:
        return Record([""]) if "text" in cells else None
    return Record.of_chat(_chat(list(map(_message, messages)), cells))


def _parsed(value: Any) -> Any:
    """Read what a table, or LLaMA-Factory, stores as a string of JSON."""
    return json.loads(value) if isinstance(value, str) else value


def _chat(messages: list[Message], cells: Mapping[str, Any]) -> Chat:
    if cells.get("system") and messages[0]["role"] != "system":
        messages = [_message({"role": "system", "content": cells["system"]}), *messages]
    tools = [_as_function(each) for each in _parsed(cells.get("tools") or [])]
    options = dict(_parsed(cells.get("chat_template_kwargs") or {}))
    return options | {"messages": messages} | ({"tools": tools} if tools else {})


def _as_function(given: dict[str, Any]) -> dict[str, Any]:
    return given if "function" in given else {"type": "function", "function": given}


def _message(given: Message) -> Message:
    """Write a message with a `role` and a string as its `content`, and keep its other keys."""
    message = {key: value for key, value in given.items() if value is not None}
    role = message.pop("from", None) or message["role"]
    content, calls = message.pop("value", message.get("content", "")), []
    if role == "function_call":
        content, calls = "", [content]
    if isinstance(content, list):
        parts = [(part.get("type", "text"), _part(part)) for part in content]
        if thought := "".join(text for kind, text in parts if kind in _THOUGHTS):
            message["reasoning_content"] = thought
        calls = [text for kind, text in parts if kind in _CALLS]
        content = "".join(text for kind, text in parts if kind in ("text", "tool_result"))
    for call in map(json.loads, calls):
        each = map(_as_function, call if isinstance(call, list) else [call])
        message["tool_calls"] = [*message.get("tool_calls", ()), *each]
    said = content if isinstance(content, str) else as_json(content)
    return message | {"role": _ROLES.get(role, role), "content": said}


def _part(part: dict[str, Any]) -> str:
    if part.get("type") == "tool_use":
        return as_json({"name": part["name"], "arguments": part["input"]})
    said = next(filter(None, map(part.get, ("text", "value", "thinking", "content"))), "")
    return said if isinstance(said, str) else as_json(said)
