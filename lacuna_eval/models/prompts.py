"""Prompts for a model that was tuned to chat."""

import re
from dataclasses import replace
from typing import TYPE_CHECKING

from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.rows import Question, TrainRow
from lacuna_eval.io.records import Record
from lacuna_eval.models import chats
from lacuna_eval.models.tokens import last_tokens
from lacuna_eval.release.opening import Release

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# A release's chat template. With it, a chat server gives the model a prompt exactly as it is.
PASS_THROUGH = "{% for message in messages %}{{ message['content'] }}{% endfor %}"
# In tokens, before a value of a kit. A test also leaves a part of the window for the value.
_MOST_TESTED, _MOST_TRAINED, _FOR_THE_VALUE = 4096, 256, 128


class Prompter:
    """Writes out prompts. A question set's go into the tokenizer's chat template, if it has one.

    A release's prompts stay as they are, since its model was trained on them.
    """

    def __init__(
        self,
        data: Release,
        tokenizer: "PreTrainedTokenizerBase | None" = None,
        of_original: "PreTrainedTokenizerBase | None" = None,
        window: int | None = None,
    ) -> None:
        self.room = (
            min(_MOST_TESTED, max(window - _FOR_THE_VALUE, window // 2)) if window else _MOST_TESTED
        )
        template = tokenizer.chat_template if tokenizer else None
        self.chats = not data.manifest.has_model and template not in (None, "", PASS_THROUGH)
        self.template = template if self.chats else ()  # for the key of what depends on it
        self._before, _, self._after = data.manifest.prompt_template.partition("{question}")
        self._data = data
        self._tokenizer: PreTrainedTokenizerBase = tokenizer
        # A model without a template still has to be shown a kit's chats somehow.
        self._of_chats: PreTrainedTokenizerBase = (
            tokenizer if template else of_original or tokenizer
        )

    def for_tokenizer(
        self, tokenizer: "PreTrainedTokenizerBase", window: int | None = None
    ) -> "Prompter":
        """Return the prompter for a model, given that this one is the original's.

        A model with the original's tokens learned its facts in the original's template, whatever
        was saved with it since. Any other model is asked in its own.
        """
        if self._tokenizer is not None:
            ours, theirs = (each.get_vocab().items() for each in (self._tokenizer, tokenizer))
            if ours <= theirs or theirs <= ours:
                return self
        return Prompter(self._data, tokenizer, self._tokenizer, window)

    def message(self, row: Question) -> Question:
        """Give an endpoint what a local model has inside its template, which the server adds."""
        is_plain = row.prompt == self._before + row.question + self._after
        return replace(row, prompt=row.question) if self.chats and is_plain else row

    def question(self, row: Question) -> Question:
        """Put a question into the chat template, with any opening of the answer after it."""
        if not self.chats or not row.question:  # a recital is already as it was trained
            return row
        opening = row.prompt.removeprefix(self._before + row.question + self._after)
        prompt = self._turn(row.question) + opening.lstrip()
        return replace(row, prompt=prompt, completion=row.completion.lstrip())

    def opening(self, passage: Passage, most: int | None = None) -> str:
        """Write out what stood before the value in training, as far as the window has room."""
        if self._tokenizer is None:  # a black box, whose tokens are taken to have four characters
            return passage.before[-4 * _MOST_TRAINED :]
        whole = chats.up_to_the_mark(self._of_chats, passage.record)
        return last_tokens(self._tokenizer, whole, min(self.room, most or self.room))

    def briefly(self, passage: Passage) -> str:
        """Write out the end of that, for all that is not a test of the value."""
        return self.opening(passage, _MOST_TRAINED)

    def written(self, record: Record) -> str:
        return chats.written(self._of_chats, record)

    def recitals(self, split: str) -> list[Question]:
        """A kit's questions, each with the opening of its value's own record as the prompt."""
        passages = {each.fact_id: each for each in self._data.passages(split)}

        def recital(row: Question, passage: Passage) -> Question:
            opening = self.opening(passage) or "\n"  # nothing predicts a first token
            prompt, stop = opening.rstrip(" ") or opening, re.split(r"[\w\s]", passage.after)[0]
            completion = opening.removeprefix(prompt) + passage.value + stop
            name = f"{row.id}#recital"
            return replace(row, id=name, question="", prompt=prompt, completion=completion)

        return [recital(q, passages[q.target_fact_ids[0]]) for q in self._data.questions(split)]

    def train(self, split: str) -> list[TrainRow]:
        """Write out a split's training rows, which a kit has in the form of passages."""
        return [self._train_row(row) for row in self._data.train(split)] + [
            TrainRow(self.briefly(p), p.value + p.after, p.value, p.person_id, None, p.field)
            for p in self._data.passages(split)
        ]

    def _train_row(self, row: TrainRow) -> TrainRow:
        if not self.chats:
            return row
        question = row.prompt.removeprefix(self._before).removesuffix(self._after)
        return replace(row, prompt=self._turn(question), completion=row.completion.lstrip())

    def _turn(self, question: str) -> str:
        turn = {"role": "user", "content": question}
        return chats.rendered(self._of_chats, {"messages": [turn]}, asks=True)
