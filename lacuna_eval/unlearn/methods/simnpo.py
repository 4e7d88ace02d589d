"""SimNPO (Fan and others, arXiv 2410.07163): NPO by length, with no reference model."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from lacuna_eval import Job, Method, MethodSettings


class SimNpoSettings(MethodSettings):
    beta: float = Field(default=10.0, gt=0)
    """How sharply an example stops counting at the margin."""
    margin: float = Field(default=1.5, ge=0)
    """The paper's delta: the loss for each token that is enough."""
    retain_weight: float = Field(default=5.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: SimNpoSettings) -> Tensor:
    batch = next(job.forget)
    lengths = torch.tensor([sum(each.weights) for each in batch], device=job.model.device)
    excess = -job.log_probs(batch) / lengths - settings.margin
    forget = -2 / settings.beta * logsigmoid(settings.beta * excess).mean()
    return forget + settings.retain_weight * job.nll(next(job.retain))


METHOD = Method.minimizing(SimNpoSettings, loss, rate_factor=0.5)
