"""Negative preference optimization (Zhang and others, arXiv 2404.05868)."""

from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from lacuna_eval import Example, Job, Method, MethodSettings


class NpoSettings(MethodSettings):
    beta: float = Field(default=0.1, gt=0)
    """How soon an example stops counting, as it grows less likely than it was."""


def loss_on(job: Job, settings: NpoSettings, batch: list[Example]) -> Tensor:
    gain = job.log_probs(batch) - job.log_probs(batch, frozen=True)
    return -2 / settings.beta * logsigmoid(-settings.beta * gain).mean()


def loss(job: Job, settings: NpoSettings) -> Tensor:
    return loss_on(job, settings, next(job.forget))


METHOD = Method.minimizing(NpoSettings, loss, rate_factor=0.05)
