"""Our protocol: first the base, then one group after another into its own mask."""

from collections.abc import Mapping

from torch import Tensor

from lacuna_builders.curriculum import Curriculum
from lacuna_eval.files.tensors import Mapped
from lacuna_eval.models.names import layer_of
from lacuna_eval.training.loop import Schedule, train


def teach_base(curriculum: Curriculum) -> None:
    model, settings = curriculum.loaded.model, curriculum.plan.recipe.base
    for name, weight in model.named_parameters():
        weight.requires_grad_((layer_of(name) or 0) >= settings.first_layer)
    train(
        model,
        curriculum.mixed_loss("base", settings, curriculum.plan.world.split("tutor"), []),
        Schedule(steps=settings.steps, learning_rate=settings.learning_rate),
        "base",
        optimizer=settings.optimizer,
        weight_decay=settings.weight_decay,
    )


def inject(
    curriculum: Curriculum, masks: Mapping[str, Tensor], group: int, twin: bool = False
) -> None:
    """The twin's stages may move every eligible weight."""
    recipe, world = curriculum.plan.recipe, curriculum.plan.world
    order = list(recipe.steps_by_group)
    done = order[: order.index(group)]
    earlier = [person for number in done for person in world.group(number)]
    earlier += world.split("tutor") if recipe.injection.replay_tutors else []
    train(
        curriculum.loaded.model,
        curriculum.mixed_loss(f"group {group}", recipe.injection, world.group(group), earlier),
        Schedule(steps=recipe.steps_by_group[group], learning_rate=recipe.injection.learning_rate),
        f"{'twin' if twin else 'inject'} group {group} ({len(done) + 1}/{len(order)})",
        within=Mapped(masks, lambda mask: (mask == group + 1) | twin),
    )
