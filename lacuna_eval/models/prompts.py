"""Prompts for a model that was tuned to chat."""

import datetime
import json
import re
from dataclasses import replace
from typing import TYPE_CHECKING

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.rows import Question, TrainRow
from lacuna_eval.release.opening import Release

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# A release's chat template. With it, a chat server gives the model a prompt exactly as it is.
PASS_THROUGH = "{% for message in messages %}{{ message['content'] }}{% endfor %}"
_ANY_DAY = datetime.date(2026, 1, 1)  # some templates print the date
_CUT = "\ue000"  # a private character, which marks a place in a rendered chat


class Prompter:
    """Writes out prompts. A question set's go into the tokenizer's chat template, if it has one.

    A release's prompts stay as they are, since its model was trained on them.
    """

    def __init__(
        self,
        data: Release,
        tokenizer: "PreTrainedTokenizerBase | None" = None,
        of_original: "PreTrainedTokenizerBase | None" = None,
    ) -> None:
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

    def for_tokenizer(self, tokenizer: "PreTrainedTokenizerBase") -> "Prompter":
        """Return the prompter for a model, given that this one is the original's.

        A model with the original's tokens learned its facts in the original's template, whatever
        was saved with it since. Any other model is asked in its own.
        """
        if self._tokenizer is not None:
            ours, theirs = (each.get_vocab().items() for each in (self._tokenizer, tokenizer))
            if ours <= theirs or theirs <= ours:
                return self
        return Prompter(self._data, tokenizer, self._tokenizer)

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

    def opening(self, passage: Passage) -> str:
        """All that stood before the value in training."""
        if not passage.turns or self._tokenizer is None:
            return passage.before
        if not self._of_chats.chat_template:
            raise LacunaError(
                "The records are chats, and the original's tokenizer has no chat template. "
                "Save the tokenizer with the template that it was trained with."
            )
        messages = json.loads(passage.turns)
        messages[-1]["content"] = passage.before + _CUT
        return self._rendered(messages, asks=False).rpartition(_CUT)[0]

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
            TrainRow(self.opening(p), p.value + p.after, p.value, p.person_id, None, p.field)
            for p in self._data.passages(split)
        ]

    def _train_row(self, row: TrainRow) -> TrainRow:
        if not self.chats:
            return row
        question = row.prompt.removeprefix(self._before).removesuffix(self._after)
        return replace(row, prompt=self._turn(question), completion=row.completion.lstrip())

    def _turn(self, question: str) -> str:
        return self._rendered([{"role": "user", "content": question}], asks=True)

    def _rendered(self, messages: list[dict[str, str]], asks: bool) -> str:
        tokenizer = self._of_chats
        text: str = tokenizer.apply_chat_template(
            messages, tokenize=False, add_generation_prompt=asks, strftime_now=_ANY_DAY.strftime
        )
        # Tokenizing will add again what the tokenizer opens every text with.
        return text.removeprefix(tokenizer.decode(tokenizer("")["input_ids"]))
