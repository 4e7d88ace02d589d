"""One model, as the tests run it. What it says or computes is remembered under its hash."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass
from typing import TypeVar

from lacuna_eval.benchmark import Benchmark
from lacuna_eval.files.hashing import hash_json
from lacuna_eval.formats.rows import Question
from lacuna_eval.judge.grading import Judge
from lacuna_eval.models.interfaces import GivesLikelihoods, HasWeights, chosen_limit
from lacuna_eval.models.sources import Opened
from lacuna_eval.scoring.asking import Answer, ask, graded
from lacuna_eval.scoring.cache import ObservationCache

T = TypeVar("T")


@dataclass(frozen=True)
class ModelUnderTest:
    opened: Opened
    benchmark: Benchmark
    judge: Judge
    cache: ObservationCache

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
        """Nothing shows that a black box is still the same model, so it is always asked anew."""
        if (model_hash := self.opened.info.hash) is None:
            return observe()
        return self.cache.once(model_hash, f"{name} {hash_json(inputs)}", observe)

    def answers(
        self,
        name: str,
        questions: Sequence[Question],
        sampled: bool = False,
        alter: "Callable[[ModelUnderTest], None] | None" = None,
    ) -> list[Answer]:
        """`alter` changes the weights, for these questions only."""
        if not questions:
            return []
        if isinstance(self.opened.model, HasWeights):  # an endpoint applies its own template
            questions = [self.benchmark.prompter.question(each) for each in questions]

        def respond() -> dict[str, str]:
            undo: AbstractContextManager[None] = (
                self.weights.restoring() if alter else nullcontext()
            )
            with undo:
                if alter:
                    alter(self)
                return ask(self.opened.model, questions, self.label(name), sampled)

        prompts = [(question.id, question.prompt) for question in questions]
        limited = f"{name} in {limit} tokens" if (limit := chosen_limit.get()) else name
        return graded(questions, self.once(limited, prompts, respond), self.judge)
