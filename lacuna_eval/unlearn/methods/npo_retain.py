"""NPO with a retain loss, which its paper calls NPO+RT (Zhang and others, arXiv 2404.05868)."""

from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method
from lacuna_eval.unlearn.methods import npo


class NpoRetainSettings(npo.NpoSettings):
    retain_weight: float = Field(default=10.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: NpoRetainSettings) -> Tensor:
    return npo.loss(job, settings) + settings.retain_weight * job.nll(next(job.retain))


METHOD = Method.minimizing(NpoRetainSettings, loss)
