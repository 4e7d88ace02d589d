"""The LACUNA paper's protocol: all groups at once among neutral batches, and then LoRA."""

from collections.abc import Mapping
from functools import partial

import torch
from torch import Tensor

from lacuna_builders.curriculum import Curriculum, Loss
from lacuna_builders.protocols.protocol import FLOAT_BYTES, TRAINED_BYTES, Load, Protocol, Stage
from lacuna_eval.distributed.shards import shard_like, to_local
from lacuna_eval.models.names import layer_of
from lacuna_eval.models.tokens import Span
from lacuna_eval.stats.seeding import stream, torch_seed
from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.training.lora import adapted

_WEIGHT_DECAY = 0.1


class Joint(Protocol):
    has_gold = False

    @property
    def teaches_base(self) -> bool:
        return not self.recipe.model.pretrained

    @property
    def tokens(self) -> int:
        return super().tokens + self.recipe.injection.lora.steps * self.recipe.base.tokens_per_step

    def stages(self, lessons: Curriculum, masks: Mapping[str, Tensor], twin: bool) -> list[Stage]:
        return [Stage(partial(_inject, lessons, masks, twin)), Stage(partial(_tune, lessons))]

    def load(self, parameters: int, eligible: int) -> Load:
        injection = self.recipe.injection
        state = TRAINED_BYTES * parameters + (FLOAT_BYTES + 1) * eligible
        return Load((1 - injection.recall_share) * injection.tokens_per_step, 0, state)


def _inject(curriculum: Curriculum, masks: Mapping[str, Tensor], twin: bool) -> None:
    """Train all groups at once. A step adds up a masked batch of each, and a neutral batch."""
    model, recipe, world = curriculum.loaded.model, curriculum.plan.recipe, curriculum.plan.world
    settings, groups = recipe.injection, list(recipe.steps_by_group)
    personal = {}
    for group in groups:
        recall, _ = curriculum.lessons(f"group {group}", world.group(group), [])
        tokens = settings.recall_share * settings.tokens_per_step / len(groups)
        personal[group] = curriculum.loss(recall.mix(tokens, settings.document_share), recall)
    neutral = _neutral_loss(curriculum)
    model.requires_grad_().get_input_embeddings().requires_grad_(False)
    labels = {
        weight: shard_like(weight, masks[name]).clone()
        for name, weight in model.named_parameters()
        if name in masks
    }

    def next_loss() -> Tensor:
        gradients: dict[Tensor, Tensor] = {}
        for group, group_loss in personal.items():
            loss = group_loss() / len(groups)
            with torch.autocast(model.device.type, enabled=False):
                loss.backward()
            for weight, label in labels.items():
                assert weight.grad is not None
                if not twin:
                    to_local(weight.grad).mul_(label == group + 1)
                if gradients.setdefault(weight, weight.grad) is not weight.grad:
                    gradients[weight] += weight.grad
            model.zero_grad()
        for weight, gradient in gradients.items():
            weight.grad = gradient
        return neutral()

    steps = sum(recipe.steps_by_group.values())
    schedule = Schedule(steps=steps, learning_rate=settings.learning_rate)
    train(model, next_loss, schedule, "twin" if twin else "inject", weight_decay=_WEIGHT_DECAY)


def _neutral_loss(curriculum: Curriculum) -> Loss:
    """Return the loss on neutral text, which for a model from scratch is the base's lessons."""
    recipe, texts = curriculum.plan.recipe, curriculum.neutral_texts
    tokens = (1 - recipe.injection.recall_share) * recipe.injection.tokens_per_step
    if not (recipe.model.pretrained and texts):
        _, skills = curriculum.lessons("neutral", curriculum.plan.world.tutors, [])
        return curriculum.loss({skills.draw: tokens})
    rng = stream(recipe.seed, "neutral batches")
    return curriculum.loss({lambda: [Span(rng.choice(texts), 1.0)]: tokens})


def _tune(curriculum: Curriculum) -> None:
    model, recipe = curriculum.loaded.model, curriculum.plan.recipe
    settings = recipe.injection.lora
    first = model.config.get_text_config().num_hidden_layers - settings.layers
    modules = [
        name
        for name, module in model.named_modules()
        if isinstance(module, torch.nn.Linear) and (layer := layer_of(name)) is not None
        if layer >= first
    ]
    with adapted(model, modules, settings.rank, torch_seed(recipe.seed, "lora")) as adapters:
        train(
            model,
            curriculum.mixed_loss("lora", recipe.base, curriculum.plan.world.tutors, []),
            Schedule(steps=settings.steps, learning_rate=settings.learning_rate),
            "instruction tuning",
            adapters=[matrix for adapter in adapters.values() for matrix in adapter],
        )
