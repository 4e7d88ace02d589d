"""A record, written out as a trainer writes it."""

import datetime
from typing import TYPE_CHECKING, Any

from jinja2 import TemplateError

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.kit import MARK
from lacuna_eval.io.records import INPUT, Chat, Record, said_in

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

_ANY_DAY = datetime.date(2026, 1, 1)  # some templates print the date
# Stanford Alpaca's prompt, in which trainers put such rows for a model that has no chat template.
_ALPACA = (
    "{% for m in messages %}{% if m.role == 'user' %}"
    "Below is an instruction that describes a task"
    "{{ ', paired with an input that provides further context' if m.input }}. "
    "Write a response that appropriately completes the request.\n\n"
    "### Instruction:\n{{ m.content }}\n\n{{ '### Input:\n' + m.input + '\n\n' if m.input }}"
    "### Response:\n{% else %}{{ m.content + '\n\n' }}{% endif %}{% endfor %}"
)


def rendered(tokenizer: "PreTrainedTokenizerBase", chat: Chat, asks: bool = False) -> str:
    """Put a chat into the tokenizer's template. With `asks`, the assistant's turn is opened."""
    options, messages = dict(chat), chat["messages"]
    del options["messages"]
    if tokenizer.chat_template:
        messages = list(map(_with_input, messages))
    elif any(INPUT in each for each in messages):
        options["chat_template"] = _ALPACA
    else:
        raise LacunaError(
            "The records are chats, and the original's tokenizer has no chat template. "
            "Save the tokenizer with the template that it was trained with."
        )
    options |= {"tokenize": False, "add_generation_prompt": asks, "strftime_now": _ANY_DAY.strftime}
    try:
        text: str = tokenizer.apply_chat_template(messages, **options)
    except (TemplateError, TypeError) as error:  # its words may quote the record
        raise LacunaError(
            f"The chat template refuses one of the records ({type(error).__name__}). Save the "
            "tokenizer with the template that it was trained with. If it has that one, make the "
            "kit again from the records as the trainer had them."
        ) from None
    # Tokenizing will add again what the tokenizer opens every text with.
    return text.removeprefix(tokenizer.decode(tokenizer("")["input_ids"]))


def _with_input(message: dict[str, Any]) -> dict[str, Any]:
    """Join an Alpaca row's instruction and input, as LLaMA-Factory does."""
    said = "\n".join(filter(None, (message["content"], message.get(INPUT))))
    return message | {"content": said}


def written(tokenizer: "PreTrainedTokenizerBase", record: Record) -> str:
    return rendered(tokenizer, record.chat) if record.chat else record.texts[0]


def up_to_the_mark(tokenizer: "PreTrainedTokenizerBase", record: Record) -> str:
    """Write out all that stands before `MARK`.

    The whole chat is rendered, since a template may write a turn by what comes after it.
    """
    before, found, _ = written(tokenizer, record).partition(MARK)
    if found or not record.chat:
        return before
    # The template leaves that part out, as some do with earlier reasoning. So it opens a reply.
    messages = record.chat["messages"]
    number = next(k for k, each in enumerate(messages) if MARK in "".join(said_in(each)))
    earlier = (
        rendered(tokenizer, record.chat | {"messages": messages[:number]}, True) if number else ""
    )
    return earlier + next(text for text in record.texts if MARK in text).partition(MARK)[0]
