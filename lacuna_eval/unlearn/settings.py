"""The settings that every method has."""

from pydantic import Field

from lacuna_eval.formats.settings import Settings


class MethodSettings(Settings):
    steps: int = Field(default=200, ge=1)
    """Optimizer steps."""
    learning_rate: float = Field(gt=0)
    """The peak rate. Its default comes from the release, since it depends on the model's size."""
    batch_size: int = Field(ge=1)
    """Forget examples in a step, and as many retain examples."""
    general_rehearsal: float = Field(default=0.0, ge=0)
    """The weight of a loss on as many general examples, which is added to the method's own."""
