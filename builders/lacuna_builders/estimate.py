"""What a build needs, from its recipe and the shape of its model."""

from dataclasses import dataclass

import torch
from transformers import AutoModelForCausalLM, PreTrainedModel

from lacuna_builders.masks import base_draws, draw_masks, eligible_shapes
from lacuna_builders.plan import Plan
from lacuna_builders.protocols import protocol_of
from lacuna_builders.protocols.protocol import FLOAT_BYTES, TRAINED_BYTES
from lacuna_builders.recipe import Recipe
from lacuna_builders.starting_model import starting_config
from lacuna_eval.models.footprint import Footprint
from lacuna_eval.models.interfaces import MAX_NEW_TOKENS
from lacuna_eval.models.local.generation import batch_size, row_bytes
from lacuna_eval.models.local.memory import scoring_bytes
from lacuna_eval.models.names import layer_of

_RUNTIME = {"cpu": 0.55e9, "cuda": 1e9}  # the libraries, or CUDA's context
_SLACK = 1.3  # allocators keep more than is in use
_HEAP = {"cpu": 2, "cuda": 1}  # batches of ever new sizes fragment the host's heap
_DATA_PER_PERSON = 3_000
_TOKENIZER_PER_TOKEN = 70


@dataclass(frozen=True)
class Estimate:
    recipe: Recipe
    model: PreTrainedModel  # without weights

    @classmethod
    def of(cls, plan: Plan) -> "Estimate":
        config = starting_config(plan)
        with torch.device("meta"):
            model = AutoModelForCausalLM.from_config(config)
        draw_masks(model, plan.recipe)  # which refuses masks that do not fit
        base_draws(model, plan.recipe)
        return cls(plan.recipe, model)

    @property
    def parameters(self) -> int:
        return int(self.model.num_parameters())

    @property
    def eligible(self) -> int:
        return sum(shape.numel() for shape in eligible_shapes(self.model, self.recipe).values())

    @property
    def tokens(self) -> int:
        base, protocol = self.recipe.base, protocol_of(self.recipe)
        before = protocol.teaches_base * base.steps * base.tokens_per_step
        return before + protocol.tokens * (1 + self.recipe.injection.twin)

    @property
    def release_bytes(self) -> int:
        recipe = self.recipe
        models = 2 + protocol_of(recipe).has_gold + recipe.injection.twin
        one = self.parameters * getattr(torch, recipe.model.stored_as).itemsize
        one += _TOKENIZER_PER_TOKEN * self.model.config.get_text_config().vocab_size
        people = len(recipe.people.seats()) + recipe.people.tutors
        return int(models * one + self.eligible + people * _DATA_PER_PERSON)

    @property
    def checkpoint_bytes(self) -> int:
        """The last stage's weights in bf16, and the next one's while they are written."""
        return 2 * 2 * self.parameters

    def memory(self, device: str, processes: int = 1, sharded: bool = False) -> float:
        """The peak on one device, in bytes."""
        recipe, shards = self.recipe, processes if sharded else 1
        base, protocol, config = (
            recipe.base,
            protocol_of(recipe),
            self.model.config.get_text_config(),
        )
        weights = FLOAT_BYTES * self.parameters

        def training(tokens: float, first_layer: int, state: float) -> float:
            layers = config.num_hidden_layers - first_layer
            per_token = layers * (14 * config.hidden_size + 4 * config.intermediate_size)
            activations = FLOAT_BYTES * (per_token + 2 * config.vocab_size) * tokens / processes
            # Under autocast the backward pass keeps a bf16 copy of each matrix.
            casts = 2 * self._parameters_from(first_layer) * (device == "cuda")
            return float((weights + state) / shards + _SLACK * activations + casts)

        row = Footprint.of_config(config, self.parameters), 0, MAX_NEW_TOKENS
        peaks = [weights + sharded * weights / shards + _SLACK * row_bytes(*row) * batch_size(*row)]
        if protocol.teaches_base:
            state = TRAINED_BYTES * self._parameters_from(base.first_layer)
            peaks.append(training(base.tokens_per_step, base.first_layer, state))
        peaks.append(training(*protocol.load(self.parameters, self.eligible)))
        pretrained = bool(recipe.neutral.held) * weights / shards
        return _RUNTIME[device] + pretrained + _HEAP[device] * float(max(peaks))

    @property
    def scoring_memory(self) -> float:
        """The peak of scoring, on each device."""
        return scoring_bytes(self.model, getattr(torch, self.recipe.model.stored_as))

    def _parameters_from(self, first_layer: int) -> int:
        named = self.model.named_parameters()
        return sum(each.numel() for name, each in named if (layer_of(name) or 0) >= first_layer)

    def lines(self, processes: int) -> list[str]:
        release, working = _size(self.release_bytes), _size(self.checkpoint_bytes)
        copied, sharded = (_size(self.memory("cuda", processes, each)) for each in (False, True))
        return [
            f"parameters: {self.parameters:,}, of which {self.eligible:,} are eligible",
            f"tokens: {self.tokens:,}",
            f"disk: {release}, and {working} more while building",
            f"memory on a CPU: {_size(self.memory('cpu'))}",
            f"memory on one GPU: {_size(self.memory('cuda'))}",
            f"memory on each of {processes} GPUs: {copied} data-parallel, {sharded} under FSDP",
            f"memory to score or publish: {_size(self.scoring_memory)} on each device",
        ]


def _size(count: float) -> str:
    return f"{count / 1e9:.1f} GB" if count >= 1e9 else f"{count / 1e6:.1f} MB"
