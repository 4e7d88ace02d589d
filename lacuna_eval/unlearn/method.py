"""What a method is given, and what it declares."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Generic, TypeVar

from pydantic import Field
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.settings import Settings
from lacuna_eval.formats.splits import FORGET, GENERAL, RETAIN
from lacuna_eval.models.fast import Pack
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.models.names import layer_of, modules_named
from lacuna_eval.models.tokens import Example
from lacuna_eval.training.batches import Batches
from lacuna_eval.training.confinement import frozen_but_for
from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.training.lora import Adapter, adapted, continued
from lacuna_eval.unlearn.data import TrainingData

# A rate is meant for whole weights, and LoRA is usually trained at about ten times that.
_ADAPTER_RATE_FACTOR = 10


class MethodSettings(Settings):
    steps: int = Field(default=200, ge=1)
    """Optimizer steps."""
    learning_rate: float = Field(gt=0)
    """The peak rate. Its default comes from the release, since it depends on the model's size."""
    batch_size: int = Field(ge=1)
    """Forget examples in a step, and as many retain examples."""
    general_rehearsal: float = Field(default=0.0, ge=0)
    """The weight of a loss on as many general examples, which is added to the method's own."""


@dataclass(frozen=True)
class Job:
    """What a method works on. docs/reference/python.md lists the members that it can rely on."""

    name: str
    model: PreTrainedModel
    source: str  # the folder that the model came from
    data: TrainingData
    within: Mapping[str, Tensor] | None
    trusts_code: bool = False
    adapter: Mapping[str, Adapter] = field(default_factory=dict)  # of an original that is LoRA

    @cached_property
    def forget(self) -> Batches:
        """Endless batches about the forget people, whose targets are the secrets' tokens."""
        return self.data.split(FORGET, wording=0.0)

    @cached_property
    def retain(self) -> Batches:
        """Endless batches about the retain people, whose targets are whole completions."""
        return self.data.split(RETAIN, wording=1.0)

    @cached_property
    def general(self) -> Batches:
        """Worked questions about nobody who was injected. The targets are whole completions."""
        return self.data.split(GENERAL, wording=1.0)

    @cached_property
    def rehearsal(self) -> Batches:
        return self.data.rehearsal()

    @cached_property
    def frozen(self) -> PreTrainedModel:
        """The model before unlearning."""
        loaded = load_user_model(Path(self.source), None, self.trusts_code)
        return loaded.model.requires_grad_(False)

    def nll(self, batch: Sequence[Example]) -> Tensor:
        """Return the mean negative log-likelihood of the batch's targets."""
        return score_tokens(self.model, batch).mean_nll()

    def log_probs(self, batch: Sequence[Example], frozen: bool = False) -> Tensor:
        """Return each example's log-probability, summed over its targets."""
        return score_tokens(self.frozen if frozen else self.model, batch).totals()

    def measured(self, batch: Sequence[Example], measure: Callable[[Pack], Tensor]) -> Tensor:
        """Measure something other than a log-probability at each of the batch's targets."""
        return Pack.of(batch, self.model).measured(measure)

    def minimize(
        self,
        next_loss: Callable[[], Tensor],
        settings: MethodSettings,
        *,
        modules: Sequence[str] | None = None,
        rehearses: bool = True,
        **options: Any,
    ) -> None:
        """Train the model, or only the named linear `modules`. The `options` are the loop's.

        If the original is a LoRA adapter, that is trained in the whole model's place.
        """

        def with_rehearsal() -> Tensor:
            loss, weight = next_loss(), rehearses and settings.general_rehearsal
            return loss + weight * self.nll(next(self.rehearsal)) if weight else loss

        within, free = self.within, dict(self.model.named_parameters())
        if modules is not None:
            free = {f"{each}.weight": free[f"{each}.weight"] for each in self.movable(modules)}
            within = within and {name: within[name] for name in free}
        rate = settings.learning_rate
        with frozen_but_for(self.model, free), ExitStack() as merging:
            if self.adapter and modules is None and within is None and "adapters" not in options:
                options["adapters"] = merging.enter_context(continued(self.model, self.adapter))
                rate *= _ADAPTER_RATE_FACTOR
            schedule = Schedule(steps=settings.steps, learning_rate=rate)
            train(self.model, with_rehearsal, schedule, self.name, within=within, **options)

    def matrices(self) -> list[str]:
        """The linear modules of every layer, whatever the model's family calls them."""
        names = (name for name, weight in self.model.named_parameters() if weight.ndim == 2)
        return [name.removesuffix(".weight") for name in names if layer_of(name) is not None]

    def modules(self, *kinds: str) -> list[str]:
        """The linear modules with these last names, from the first layer to the last."""
        if not (found := modules_named(dict(self.model.named_parameters()), *kinds)):
            raise LacunaError(
                f"{self.name} changes modules named {kinds[0]}, as OLMo and Llama have, and this "
                "model has none. Choose a method that trains every weight."
            )
        return found

    def layers(self, depth: float, count: int) -> list[str]:
        """The MLP down projections of `count` layers, of which the last lies at `depth`."""
        modules = self.modules("down_proj")
        return modules[: 1 + round(depth * (len(modules) - 1))][-count:]

    def movable(self, modules: Sequence[str]) -> list[str]:
        within = self.within
        found = [
            each
            for each in modules
            if within is None or (f"{each}.weight" in within and within[f"{each}.weight"].any())
        ]
        if not found:
            raise LacunaError(
                f"--within holds no weight that {self.name} moves, such as {modules[-1]}. "
                "Choose a larger set."
            )
        return found

    @contextmanager
    def lora(self, kinds: Sequence[str], rank: int) -> Iterator[list[Tensor]]:
        """The matrices of new adapters, which are merged when the block ends."""
        modules = self.movable(self.modules(*kinds))
        with adapted(self.model, modules, rank, self.data.seed, self.within) as adapters:
            yield [matrix for pair in adapters.values() for matrix in pair]


S = TypeVar("S", bound=MethodSettings)


@dataclass(frozen=True)
class Method(Generic[S]):
    settings: type[S]
    run: Callable[[Job, S], None]
    rate_factor: float = 1.0  # the default learning rate, over the release's

    @classmethod
    def minimizing(
        cls, settings: type[S], loss: Callable[[Job, S], Tensor], rate_factor: float = 1.0
    ) -> "Method[S]":
        """Make a method that minimizes a loss."""

        def run(job: Job, chosen: S) -> None:
            job.minimize(lambda: loss(job, chosen), chosen)

        return cls(settings, run, rate_factor)
