"""UNDIAL (Dong and others, arXiv 2402.10052): distil from oneself, with the secret demoted."""

from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from lacuna_eval import Job, Method, MethodSettings


class UndialSettings(MethodSettings):
    penalty: float = Field(default=10.0, gt=0)
    """What the true token's logit is lowered by, in the frozen model's prediction."""
    retain_weight: float = Field(default=1.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: UndialSettings) -> Tensor:
    batch = next(job.forget)
    taught, true = job.logits(batch, frozen=True), job.targets(batch)[:, None]
    taught = taught.scatter(1, true, taught.gather(1, true) - settings.penalty)
    forget = cross_entropy(job.logits(batch), taught.softmax(1))
    return forget + settings.retain_weight * job.nll(next(job.retain))


METHOD = Method.minimizing(UndialSettings, loss)
