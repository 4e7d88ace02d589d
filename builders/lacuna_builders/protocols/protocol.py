"""What a build asks of an injection protocol."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import ClassVar, NamedTuple

from torch import Tensor

from lacuna_builders.curriculum import Curriculum
from lacuna_builders.recipe import Recipe

FLOAT_BYTES = 4
TRAINED_BYTES = 3 * FLOAT_BYTES  # a gradient, and Adam's two moments


class Stage(NamedTuple):
    """A stretch of training. It depends on the weights before it alone, so a build can resume."""

    run: Callable[[], None]
    kept_as: str | None = None  # the folder of the release in which its result is saved
    from_base: bool = False


class Load(NamedTuple):
    """What the largest step of injection trains, for the estimate of its memory."""

    tokens: float
    first_layer: int
    state_bytes: float  # of gradients and the optimizer


@dataclass(frozen=True)
class Protocol(ABC):
    recipe: Recipe
    has_gold: ClassVar[bool]  # whether one of its checkpoints lacks the forget people alone

    @property
    def teaches_base(self) -> bool:
        """Whether the base is trained before anybody is injected."""
        return True

    @property
    def tokens(self) -> int:
        """The tokens of one injection."""
        return sum(self.recipe.steps_by_group.values()) * self.recipe.injection.tokens_per_step

    @abstractmethod
    def stages(self, lessons: Curriculum, masks: Mapping[str, Tensor], twin: bool) -> list[Stage]:
        """List the stages that lead from the base to the injected model, or to its twin."""

    @abstractmethod
    def load(self, parameters: int, eligible: int) -> Load: ...
