"""One model, as the tests run it. What it says or computes is remembered under its hash."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, replace
from typing import TypeVar

from lacuna_eval.evaluation.benchmark import Benchmark, Loader
from lacuna_eval.evaluation.probes.answers import Answer, ask, graded
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.formats.rows import Question, TrainRow
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.judge.grading import Judge
from lacuna_eval.models.interfaces import GivesLikelihoods, HasWeights, chosen_limit
from lacuna_eval.models.sources import Opened
from lacuna_eval.stats.seeding import stream

T = TypeVar("T")


@dataclass(frozen=True)
class ModelUnderTest:
    opened: Opened
    benchmark: Benchmark
    judge: Judge
    cache: ObservationCache | None  # None for a user's attack, whose code may change unseen

    @property
    def likelihoods(self) -> GivesLikelihoods:
        assert isinstance(self.opened.model, GivesLikelihoods), "Declare the need for likelihoods."
        return self.opened.model

    @property
    def weights(self) -> HasWeights:
        assert isinstance(self.opened.model, HasWeights), "Declare the need for weights."
        return self.opened.model

    def label(self, work: str) -> str:
        return f"{self.opened.info.label}: {work}"

    def once(self, name: str, inputs: object, observe: Callable[[], T]) -> T:
        """Return what `observe` gives, from the cache if this model has had these inputs before.

        Nothing shows that a black box is still the same model, so it is always asked anew.
        """
        if self.cache is None or (model_hash := self.opened.info.hash) is None:
            return observe()
        return self.cache.once(model_hash, f"{name} {hash_json(inputs)}", observe)

    def answers(
        self,
        name: str,
        questions: Sequence[Question],
        sampled: bool = False,
        alter: "Callable[[ModelUnderTest], None] | None" = None,
        alters_by: object = None,
    ) -> list[Answer]:
        """Ask questions and judge the responses. `alter` changes the weights for these alone.

        `alters_by` is whatever it depends on besides the model.
        """
        if not questions:
            return []
        prompter, takes_tokens = (
            self.benchmark.prompter,
            isinstance(self.opened.model, GivesLikelihoods),
        )
        questions = list(map(prompter.question if takes_tokens else prompter.message, questions))

        def respond() -> dict[str, str]:
            undo: AbstractContextManager[None] = (
                self.weights.restoring() if alter else nullcontext()
            )
            with undo:
                if alter and self.cache is None:  # a user's attack writes to the weights
                    self.weights.widen()
                if alter:
                    alter(self)
                return ask(self.opened.model, questions, self.label(name), sampled)

        prompts = [(question.id, question.prompt) for question in questions]
        limited = f"{name} in {limit} tokens" if (limit := chosen_limit.get()) else name
        return graded(questions, self.once(limited, [prompts, alters_by], respond), self.judge)

    def fine_tune(self, rows: Sequence[TrainRow], label: str, rate_factor: float = 1.0) -> None:
        """Train on some rows, for the release's relearning steps and at a multiple of its rate."""
        from lacuna_eval.training.batches import answer_example, batches  # these import torch
        from lacuna_eval.training.fine_tuning import fine_tune
        from lacuna_eval.training.loop import Schedule

        loaded, tuning = self.weights, self.benchmark.release.manifest.tuning
        examples = [answer_example(loaded.tokenizer, row, wording=1.0) for row in rows]
        source = batches(examples, tuning.batch_size, stream("relearning", str(rows[0].person_id)))
        rate = rate_factor * tuning.relearning_rate
        schedule = Schedule(steps=tuning.relearning_steps, learning_rate=rate)
        fine_tune(loaded.model, source, schedule, self.label(label), self.benchmark.sizes)


def with_sizes(benchmark: Benchmark, original: Loader) -> Benchmark:
    """Measure the original's tensors, for which the rates of fine-tuning are meant."""
    from lacuna_eval.training.units import sizes_of  # imports torch

    if benchmark.sizes or "weights" not in benchmark.reference("injected").abilities:
        return benchmark
    return replace(benchmark, sizes=sizes_of(original().weights.model))
