"""Our protocol: first the base, then one group after another into its own mask."""

from collections.abc import Mapping
from functools import partial

from torch import Tensor

from lacuna_builders.curriculum import Curriculum
from lacuna_builders.protocols.protocol import FLOAT_BYTES, TRAINED_BYTES, Load, Protocol, Stage
from lacuna_eval.io.tensors import LazyTensors
from lacuna_eval.release.opening import REFERENCE_FOLDERS
from lacuna_eval.training.loop import Schedule, train

_MASKED_BYTES = TRAINED_BYTES + FLOAT_BYTES + 4  # with a masked weight's flat copy and index


class Staged(Protocol):
    has_gold = True

    def stages(self, lessons: Curriculum, masks: Mapping[str, Tensor], twin: bool) -> list[Stage]:
        gold_after = None if twin else self.recipe.people.retain_groups[-1]
        return [
            Stage(
                partial(inject, lessons, masks, group, twin),
                REFERENCE_FOLDERS["gold"] if group == gold_after else None,
            )
            for group in self.recipe.steps_by_group
        ]

    def load(self, parameters: int, eligible: int) -> Load:
        injection, masks = self.recipe.injection, self.recipe.masks
        of_twin = injection.twin * TRAINED_BYTES * eligible
        state = max(_MASKED_BYTES * masks.share * parameters, of_twin)
        return Load(injection.tokens_per_step, masks.first_layer, state)


def inject(
    curriculum: Curriculum, masks: Mapping[str, Tensor], group: int, twin: bool = False
) -> None:
    """Train one group into its mask, or for the twin into every eligible weight."""
    recipe, world = curriculum.plan.recipe, curriculum.plan.world
    order = list(recipe.steps_by_group)
    done = order[: order.index(group)]
    earlier = [person for number in done for person in world.group(number)]
    earlier += world.tutors if recipe.injection.replay_tutors else []
    train(
        curriculum.loaded.model,
        curriculum.mixed_loss(f"group {group}", recipe.injection, world.group(group), earlier),
        Schedule(steps=recipe.steps_by_group[group], learning_rate=recipe.injection.learning_rate),
        f"{'twin' if twin else 'inject'} group {group} ({len(done) + 1}/{len(order)})",
        within=LazyTensors(masks, lambda mask: (mask == group + 1) | twin),
    )
