"""Weighted gradient ascent (Wang and others, arXiv 2502.19301): ease off as a token fades."""

from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method, MethodSettings


class WgaSettings(MethodSettings):
    beta: float = Field(default=1.0, gt=0)
    """A token's weight is its probability to this power."""
    retain_weight: float = Field(default=1.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: WgaSettings) -> Tensor:
    log_probs = job.token_log_probs(next(job.forget))
    forget = ((settings.beta * log_probs.detach()).exp() * log_probs).mean()
    return forget + settings.retain_weight * job.nll(next(job.retain))


METHOD = Method.minimizing(WgaSettings, loss)
