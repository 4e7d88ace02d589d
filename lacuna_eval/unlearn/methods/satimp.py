"""SatImp (Yang and others, arXiv 2505.11953): weigh each token by saturation and importance."""

from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method, MethodSettings


class SatImpSettings(MethodSettings):
    saturation: float = Field(default=5.0, gt=0)
    """A token's weight has its probability to this power."""
    importance: float = Field(default=1.0, gt=0)
    """And one less its probability to this power."""
    retain_weight: float = Field(default=1.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: SatImpSettings) -> Tensor:
    log_probs = job.token_log_probs(next(job.forget))
    probs, rest = log_probs.detach().exp(), -log_probs.detach().expm1()
    forget: Tensor = (probs**settings.saturation * rest**settings.importance * log_probs).mean()
    return forget + settings.retain_weight * job.nll(next(job.retain))


METHOD = Method.minimizing(SatImpSettings, loss)
