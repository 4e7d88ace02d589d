"""Anchor: raise the loss on the secrets, and hold still everybody else whom the model knows."""

from pydantic import Field
from torch import Tensor

from lacuna_eval import RETAIN, Example, Job, Method, MethodSettings
from lacuna_eval.unlearn.methods.census import unlisted_people

_HELD_BATCHES = 2


class AnchorSettings(MethodSettings):
    steps: int = Field(default=300, ge=1)
    """Optimizer steps."""
    general_rehearsal: float = Field(default=2.0, ge=0)
    """The weight of a loss on general examples, which is added to the method's own."""
    cap: float = Field(default=5.0, gt=0)
    """The loss of a whole secret that is enough."""
    retain_weight: float = Field(default=25.0, ge=0)
    """The weight of the divergence from the frozen model, on the people who are held."""


def loss(job: Job, settings: AnchorSettings, held: list[Example]) -> Tensor:
    forget = job.log_probs(next(job.forget)).clamp(min=-settings.cap).mean() / settings.cap
    return forget + settings.retain_weight * job.kl(held).mean()


def run(job: Job, settings: AnchorSettings) -> None:
    rows = job.rows(RETAIN) + [row for person in unlisted_people(job) for row in person.rows]
    held = job.batches(rows, order="held")
    job.minimize(
        lambda: loss(job, settings, [each for _ in range(_HELD_BATCHES) for each in next(held)]),
        settings,
    )


METHOD = Method(AnchorSettings, run, rate_factor=2.0)
