"""What a method is given. docs/reference/python.md describes every public member.

Each member gives the same on one process as on many, and keeps to `within`.
"""

from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Protocol

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel, PreTrainedTokenizerBase

from lacuna_eval.distributed.shards import full_tensor, to_local
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import Document, TrainRow
from lacuna_eval.formats.splits import FORGET, GENERAL, GIVEN_SPLITS, RETAIN
from lacuna_eval.models.fast import Pack
from lacuna_eval.models.local.generation import generate
from lacuna_eval.models.local.likelihood import divergences, score_tokens
from lacuna_eval.models.local.loading import load_unplaced
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.models.names import layer_of, modules_named
from lacuna_eval.models.parts import matrices_of, parameter_name
from lacuna_eval.models.tokens import Example, Span, encode
from lacuna_eval.stats.seeding import stream
from lacuna_eval.training.batches import Batches
from lacuna_eval.training.confinement import blend_within, frozen_but_for
from lacuna_eval.training.loop import Optimizer, Schedule, mean_gradients, train
from lacuna_eval.training.lora import Adapter, adapted, continued
from lacuna_eval.training.step import Step
from lacuna_eval.unlearn.data import TrainingData
from lacuna_eval.unlearn.settings import MethodSettings

# A rate is meant for whole weights, and LoRA is usually trained at about ten times that.
_ADAPTER_RATE_FACTOR = 10

Batch = Sequence[Example]


class Packed(Protocol):
    """This process's share of a batch, with several texts to a row."""

    @property
    def segments(self) -> Tensor:
        """The number of the example at each row and column. Padding is negative."""

    @property
    def places(self) -> tuple[Tensor, Tensor]:
        """The row and the column that predict each target."""

    @property
    def tokens(self) -> Tensor:
        """The targets."""

    def outputs(self, model: PreTrainedModel, **options: bool) -> Any:
        """Run a model. The output's `logits[0]` has a row for each target."""


class Retraining(NamedTuple):
    """How the release's recipe made gold."""

    start: PreTrainedModel
    tokens: int
    optimizer: Optimizer
    weight_decay: float


@dataclass(frozen=True)
class Job:
    """The model that a method changes, the data that it may use, and the ways to do both."""

    _name: str
    model: PreTrainedModel
    _source: str  # the folder that the model came from
    _data: TrainingData
    within: Mapping[str, Tensor] | None
    _trusts_code: bool = False
    _adapter: Mapping[str, Adapter] = field(default_factory=dict)  # of an original that is LoRA

    # The data

    @property
    def tokenizer(self) -> PreTrainedTokenizerBase:
        return self._data.tokenizer

    @property
    def seed(self) -> int:
        return self._data.seed

    @property
    def prompt_template(self) -> str:
        return self._data.manifest.prompt_template

    @property
    def usual_rate(self) -> float:
        """The release's learning rate for unlearning, of which a method's default is a multiple."""
        return self._data.manifest.tuning.unlearning_rate

    @cached_property
    def forget(self) -> Batches:
        """Endless batches about the forget people, whose targets are the secrets' tokens."""
        return self._data.split(FORGET, wording=0.0)

    @cached_property
    def retain(self) -> Batches:
        """Endless batches about the retain people, whose targets are whole completions."""
        return self._data.split(RETAIN, wording=1.0)

    @cached_property
    def general(self) -> Batches:
        """Worked questions about nobody who was injected. The targets are whole completions."""
        return self._data.split(GENERAL, wording=1.0)

    @cached_property
    def rehearsal(self) -> Batches:
        """The batches of `general_rehearsal`: general rows, and one document."""
        return self._data.rehearsal()

    def rows(self, split: str) -> list[TrainRow]:
        return list(self._data.rows[_given(split)])

    def documents(self, split: str) -> list[Document]:
        return list(self._data.corpus(_given(split)))

    def batches(self, rows: Sequence[TrainRow], wording: float = 1.0, order: str = "") -> Batches:
        """Draw endless batches. Lists of one length come in step if they name the same `order`."""
        if not rows:
            raise LacunaError(f"{self._name} asks for batches of no rows. Give it at least one.")
        return self._data.batches(rows, wording, order)

    def once(self, rows: Sequence[TrainRow], wording: float = 1.0) -> list[list[Example]]:
        """Make the batches of one pass over some rows, in their order."""
        return self._data.once(rows, wording)

    def encode(self, spans: Sequence[Span]) -> Example:
        """Tokenize a text, which is given as pieces with the weight of each in a loss."""
        return encode(self.tokenizer, spans)

    def random(self, *purpose: str | int) -> Random:
        """Return a random stream that the seed and its purpose determine."""
        return stream(self.seed, *purpose)

    # Running a model

    @cached_property
    def frozen(self) -> PreTrainedModel:
        """The model before unlearning."""
        loaded = load_user_model(Path(self._source), None, self._trusts_code, writable=True)
        return loaded.model.requires_grad_(False)

    def _either(self, frozen: bool) -> PreTrainedModel:
        return self.frozen if frozen else self.model

    def nll(self, batch: Batch) -> Tensor:
        """Return the mean negative log-likelihood of the batch's targets."""
        return score_tokens(self.model, batch).mean_nll()

    def log_probs(self, batch: Batch, frozen: bool = False) -> Tensor:
        """Return each example's log-probability, summed over its targets."""
        return score_tokens(self._either(frozen), batch).totals()

    def token_log_probs(self, batch: Batch, frozen: bool = False) -> Tensor:
        """Return each target's log-probability."""
        return score_tokens(self._either(frozen), batch).log_probs

    def targets(self, batch: Batch) -> Tensor:
        """Return the id of each target."""
        return Pack.of(batch, self.model).tokens

    def logits(self, batch: Batch, frozen: bool = False) -> Tensor:
        """Return the logits that predict each target."""
        return Pack.of(batch, self.model).measured(lambda pack: pack.logits(self._either(frozen)))

    def kl(self, batch: Batch) -> Tensor:
        """Return KL(frozen ‖ model) of the predictions at each target."""
        return divergences(self.model, self.frozen, batch)

    def states(
        self, batch: Batch, module: str, frozen: bool = False, entering: bool = False
    ) -> Tensor:
        """Return what leaves a module, or enters it, at the place that predicts each target."""
        model = self._either(frozen)
        if self._name_of(f"{module}.weight") == module:
            raise LacunaError(
                f"{self._name} reads what passes through {module}, which is a stack of experts "
                "that each see some tokens. Choose a method that goes by gradients, such as rmu."
            )
        return Pack.of(batch, self.model).measured(lambda p: p.states(model, module, entering))

    def measured(self, batch: Batch, measure: Callable[[Packed], Tensor]) -> Tensor:
        """Measure anything else, with a row for each of the batch's targets."""
        return Pack.of(batch, self.model).measured(measure)

    def generate(self, prompts: Sequence[str], frozen: bool = False) -> list[str]:
        """Continue each prompt greedily, as a score does."""
        return generate(self._either(frozen), self.tokenizer, prompts, self._name)

    def tokens(self, batch: Batch) -> int:
        """Count the tokens that one pass with gradients over a batch adds to the cost."""
        return Pack.of(batch, self.model).segments.numel()

    # Choosing modules

    def matrices(self) -> list[str]:
        """List the linear modules of every layer, whatever the model's family calls them.

        A stack of fused experts counts as one module.
        """
        return [name.removesuffix(".weight") for name in matrices_of(self.model)]

    def modules(self, *kinds: str) -> list[str]:
        """List the linear modules with these last names, from the first layer to the last."""
        if not (found := modules_named(matrices_of(self.model), *kinds)):
            raise LacunaError(
                f"{self._name} changes modules named {kinds[0]}, as OLMo and Llama have, and this "
                "model has none. Choose a method that trains every weight."
            )
        return found

    def layers(self, depth: float, count: int) -> list[str]:
        """List the MLP down projections of `count` layers, of which the last lies at `depth`."""
        modules = self.modules("down_proj")
        numbers = list(dict.fromkeys(map(layer_of, modules)))
        chosen = numbers[: 1 + round(depth * (len(numbers) - 1))][-count:]
        return [each for each in modules if layer_of(each) in chosen]

    def _name_of(self, weight: str) -> str:
        return parameter_name(self.model, weight)

    def movable(self, modules: Sequence[str]) -> list[str]:
        """Keep those of some modules that have a weight `within`."""
        within, names = self.within, {each: self._name_of(f"{each}.weight") for each in modules}
        found = [
            each
            for each, name in names.items()
            if within is None or (name in within and within[name].any())
        ]
        if not found:
            raise LacunaError(
                f"--within holds no weight that {self._name} moves, such as {modules[-1]}. "
                "Choose a larger set."
            )
        return found

    # Changing the model

    def minimize(
        self,
        next_loss: Callable[[], Tensor],
        settings: MethodSettings,
        *,
        modules: Sequence[str] | None = None,
        adapters: Sequence[Tensor] = (),
        optimizer: Optimizer = "adam",
        weight_decay: float = 0.0,
        rehearses: bool = True,
        before_update: Callable[[Step], None] = lambda step: None,
    ) -> None:
        """Train the model, or only some linear `modules`, or in its place some `adapters`.

        If the original is a LoRA adapter, that is trained in the whole model's place.
        """

        def with_rehearsal() -> Tensor:
            loss, weight = next_loss(), rehearses and settings.general_rehearsal
            return loss + weight * self.nll(next(self.rehearsal)) if weight else loss

        within, free = self.within, dict(self.model.named_parameters())
        if modules is not None:
            names = (self._name_of(f"{each}.weight") for each in self.movable(modules))
            free = {name: free[name] for name in names}
            within = within and {name: within[name] for name in free}
        rate = settings.learning_rate
        with frozen_but_for(self.model, free), ExitStack() as merging:
            if self._adapter and modules is None and within is None and not adapters:
                adapters = merging.enter_context(continued(self.model, self._adapter))
                rate *= _ADAPTER_RATE_FACTOR
            train(
                self.model,
                with_rehearsal,
                Schedule(steps=settings.steps, learning_rate=rate),
                self._name,
                within=within,
                adapters=adapters,
                optimizer=optimizer,
                weight_decay=weight_decay,
                before_update=before_update,
            )

    @contextmanager
    def lora(self, kinds: Sequence[str], rank: int) -> Iterator[list[Tensor]]:
        """Yield the matrices of new adapters, which are merged when the block ends."""
        modules = self.movable(self.modules(*kinds))
        with adapted(self.model, modules, rank, self.seed, self.within) as adapters:
            yield [matrix for pair in adapters.values() for matrix in pair]

    def gradients(
        self, loss: Callable[[Batch], Tensor], batches: Iterable[Batch], of: Sequence[str | Tensor]
    ) -> list[Tensor]:
        """Average a loss's gradient over some batches, for named parameters or for adapters."""
        of = [self._name_of(each) if isinstance(each, str) else each for each in of]
        tensors = [self.model.get_parameter(each) if isinstance(each, str) else each for each in of]
        with frozen_but_for(self.model, {each for each in of if isinstance(each, str)}):
            return mean_gradients(self.model, map(loss, batches), tensors)

    def weight(self, name: str, frozen: bool = False) -> Tensor:
        """Return a copy of a whole parameter."""
        return full_tensor(self._either(frozen).get_parameter(self._name_of(name))).clone()

    def edit(self, name: str, change: Tensor, kept: float = 1.0) -> None:
        """Make a parameter `kept` of itself, plus a change of its whole shape."""
        blend_within(self.model, self._name_of(name), change.detach(), self.within, kept)

    @torch.no_grad()
    def freeze(self) -> None:
        """Make `frozen` a copy of the model as it is now."""
        for theirs, ours in zip(self.frozen.parameters(), self.model.parameters(), strict=True):
            to_local(theirs).copy_(to_local(ours))

    def retraining(self) -> Retraining:
        """Return what starting again would take, with a model that has seen none of the data."""
        manifest = self._data.manifest
        if not ((tokens := manifest.retraining_tokens) and (base := manifest.built.base)):
            raise LacunaError(
                f"{self._name} follows a release's recipe, and these data have none. Give a "
                "release from `lacuna build`, or train your model again with your own code."
            )
        source, config = manifest.built.model, self.model.config
        start = (
            load_unplaced(source.pretrained, source.revision)
            if source.pretrained
            else AutoModelForCausalLM.from_config(config, trust_remote_code=self._trusts_code)
        )
        return Retraining(start, tokens, base.optimizer, base.weight_decay)


def _given(split: str) -> str:
    if split not in GIVEN_SPLITS:
        raise LacunaError(f"No method is given '{split}'. Choose from {', '.join(GIVEN_SPLITS)}.")
    return split
