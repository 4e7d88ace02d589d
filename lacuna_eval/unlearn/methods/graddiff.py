"""Gradient difference: raise the loss on the forget set and lower it on the retain set."""

from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method, MethodSettings


class GradDiffSettings(MethodSettings):
    forget_weight: float = Field(default=1.0, ge=0)
    """The weight of the forget loss."""
    retain_weight: float = Field(default=20.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: GradDiffSettings) -> Tensor:
    forget, retain = job.nll(next(job.forget)), job.nll(next(job.retain))
    return settings.retain_weight * retain - settings.forget_weight * forget


METHOD = Method.minimizing(GradDiffSettings, loss)
