"""Gradient ascent (Jang and others, arXiv 2210.01504): raise the loss on the forget set."""

from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method, MethodSettings


class AscentSettings(MethodSettings):
    steps: int = Field(default=100, ge=1)
    """Optimizer steps. Nothing else holds the ascent back."""


def loss(job: Job, settings: AscentSettings) -> Tensor:
    return -job.nll(next(job.forget))


METHOD = Method.minimizing(AscentSettings, loss, rate_factor=0.1)
