"""Theseus: replace every matrix a little at a time, while rehearsal keeps the model working.

Each step pushes a matrix along a direction that only the kept data decide, and then scales it back
to its first length. What it was before shrinks by that scale, step after step, and only what is
rehearsed is ever put back. The forget data are never read.
"""

import re
from dataclasses import dataclass, field, replace
from random import Random

from pydantic import Field
from torch import Tensor

from lacuna_eval import GENERAL, RETAIN, Job, Method, MethodSettings, Step, TrainRow

_NAME_OR_WORD = re.compile(r"(?<= )(?:[A-Z]\w* )*[A-Z]\w*|[^\s?.]+")


class TheseusSettings(MethodSettings):
    steps: int = Field(default=2200, ge=1)
    """Optimizer steps."""
    batch_size: int = Field(default=10, ge=1)
    """Retain examples in a step."""
    general_rehearsal: float = Field(default=1.0, ge=0)
    """The weight of the general examples, beside that of the retain examples."""


@dataclass
class HeldLengths:
    lengths: list[Tensor] = field(default_factory=list)

    def __call__(self, step: Step) -> None:
        now = [step.norm([weight]) for weight in step.weights]
        self.lengths = self.lengths or now
        for weight, first, length in zip(step.weights, self.lengths, now, strict=True):
            weight *= (first / length).nan_to_num(1.0)


def scrambled(row: TrainRow, template: str, rng: Random) -> TrainRow:
    """Shuffle the words of a row's question. A prompt of another form, such as a chat, stays."""
    before, _, after = template.partition("{question}")
    if not (row.prompt.startswith(before) and row.prompt.endswith(after)):
        return row
    words = _NAME_OR_WORD.findall(row.prompt.removeprefix(before).removesuffix(after))
    return replace(row, prompt=f"{before}{' '.join(rng.sample(words, len(words)))}?{after}")


def out_of_place(row: TrainRow, prompt: str) -> TrainRow:
    """Put a row's statement after another question, as a step of reasoning would have it."""
    before, answer, after = row.completion.rpartition(row.answer)
    return replace(row, prompt=prompt + before, completion=answer + after)


def run(job: Job, settings: TheseusSettings) -> None:
    # A fact has few wordings, and the model would come to recall it under those alone.
    rows, rng = job.rows(RETAIN), job.random("contexts")
    anywhere = job.rows(GENERAL) or rows
    varied = [scrambled(row, job.prompt_template, rng) for row in rows]
    varied += [out_of_place(row, rng.choice(anywhere).prompt) for row in rows]
    retain = job.batches(rows + varied, wording=1.0, order=RETAIN)
    job.minimize(
        lambda: job.nll(next(retain)),
        settings,
        modules=job.matrices(),
        optimizer="muon",
        before_update=HeldLengths(),
    )


METHOD = Method(TheseusSettings, run, rate_factor=34.0)
