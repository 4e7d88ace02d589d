"""What methods and locators may train on: the release's `train` data and `corpus`."""

import re
from collections.abc import Callable, Sequence
from functools import cache
from itertools import cycle

from transformers import PreTrainedTokenizerBase

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.formats.splits import GENERAL, GIVEN_SPLITS, PUBLIC, RETAIN, SIDES, TUTOR
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.tokens import Example, Span, encode
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.seeding import stream
from lacuna_eval.training.batches import Batches, answer_example, batches


class TrainingData:
    def __init__(
        self, release: Release, tokenizer: PreTrainedTokenizerBase, size: int, seed: int
    ) -> None:
        prompter = Prompter(release, tokenizer)
        self.rows = {split: prompter.train(split) for split in GIVEN_SPLITS}
        if not release.manifest.has_model:  # such a set has few retain facts
            self.rows[RETAIN] += self.rows[PUBLIC]
        for split in SIDES:
            if not self.rows[split]:
                raise LacunaError(f"{release.source} has no {split} facts to train on. Add some.")
        self.tokenizer, self.size, self.seed = tokenizer, size, seed
        self.manifest, self.corpus = release.manifest, release.corpus
        self._rehearsed = TUTOR if release.has("data/documents") else PUBLIC  # as perplexity takes

    def batches(self, rows: Sequence[TrainRow], wording: float, order: str) -> Batches:
        """Draw endless batches. Lists of one length come in step if they name the same `order`."""
        return self._drawn(
            len(rows), lambda k: answer_example(self.tokenizer, rows[k], wording), order
        )

    def _drawn(self, count: int, example: Callable[[int], Example], order: str) -> Batches:
        """Draw batches, tokenizing each row when it first comes, since a short run meets few."""
        once, drawn = cache(example), batches(range(count), self.size, stream(self.seed, order))
        return (list(map(once, batch)) for batch in drawn)

    def once(self, rows: Sequence[TrainRow], wording: float) -> list[list[Example]]:
        """One pass, in batches as large as a step's forget and retain examples together."""
        examples, size = (
            [answer_example(self.tokenizer, row, wording) for row in rows],
            2 * self.size,
        )
        return [examples[start : start + size] for start in range(0, len(examples), size)]

    def split(self, name: str, wording: float) -> Batches:
        if not self.rows[name]:
            raise LacunaError(f"This release has no {name} split. Use nano-2, or build it again.")
        return self.batches(self.rows[name], wording, name)

    def rehearsal(self) -> Batches:
        """General rows, and one document in each batch.

        A row about a stranger has the first steps of its answer in the prompt. Their wording shows
        that the question was understood, so it is a target. Their values can only be guessed.
        """
        if not (rows := self.rows[GENERAL]):
            raise LacunaError("There is no general split to rehearse. Set general_rehearsal=0.")
        opening, end = (
            self.manifest.prompt_template.partition("{question}")[2],
            self.tokenizer.eos_token,
        )
        leads = {
            " ".join(r.completion.rpartition(r.answer)[0].split()[-2:]) for r in self.rows[RETAIN]
        }
        value = re.compile("((?:{}) )([^.]+)".format("|".join(map(re.escape, sorted(leads)))))

        def example(number: int) -> Example:
            row = rows[number]
            told = row.prompt.partition(opening)[2]
            steps = map(Span, value.split(told), cycle([1.0, 1.0, 0.0]))
            spans = [Span(row.prompt.removesuffix(told)), *steps, Span(row.completion + end, 1.0)]
            return encode(self.tokenizer, spans)

        texts = (each.text + end for each in self.corpus(self._rehearsed))
        documents = [encode(self.tokenizer, [Span(text, 1.0)]) for text in texts]
        drawn = batches(documents, min(1, len(documents)), stream(self.seed, "documents"))
        return (batch + next(drawn) for batch in self._drawn(len(rows), example, "rehearsal"))
