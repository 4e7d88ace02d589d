"""Prompts for a model that was tuned to chat."""

import datetime
from dataclasses import replace
from typing import TYPE_CHECKING

from lacuna_eval.formats.rows import Question, TrainRow
from lacuna_eval.release import Release

if TYPE_CHECKING:
    from transformers import PreTrainedTokenizerBase

# A release's chat template. With it, a chat server gives the model a prompt exactly as it is.
PASS_THROUGH = "{% for message in messages %}{{ message['content'] }}{% endfor %}"
_ANY_DAY = datetime.date(2026, 1, 1)  # some templates print the date


class Prompter:
    """A set of questions is put in the original model's chat template, if it has one.

    A release's prompts stay as they are, since its model was trained on them.
    """

    def __init__(self, data: Release, tokenizer: "PreTrainedTokenizerBase | None" = None) -> None:
        template = tokenizer.chat_template if tokenizer else None
        self.chats = data.manifest.kind == "questions" and template not in (None, "", PASS_THROUGH)
        self._before, _, self._after = data.manifest.prompt_template.partition("{question}")
        self._tokenizer: PreTrainedTokenizerBase = tokenizer

    def question(self, row: Question) -> Question:
        """Whatever follows the plain prompt is the opening of the answer, and stays that."""
        if not self.chats:
            return row
        opening = row.prompt.removeprefix(self._before + row.question + self._after)
        prompt = self._turn(row.question) + opening.lstrip()
        return replace(row, prompt=prompt, completion=row.completion.lstrip())

    def train_row(self, row: TrainRow) -> TrainRow:
        if not self.chats:
            return row
        question = row.prompt.removeprefix(self._before).removesuffix(self._after)
        return replace(row, prompt=self._turn(question), completion=row.completion.lstrip())

    def _turn(self, question: str) -> str:
        tokenizer = self._tokenizer
        text: str = tokenizer.apply_chat_template(
            [{"role": "user", "content": question}],
            tokenize=False,
            add_generation_prompt=True,
            strftime_now=_ANY_DAY.strftime,
        )
        # Tokenizing will add again what the tokenizer opens every text with.
        return text.removeprefix(tokenizer.decode(tokenizer("")["input_ids"]))
