"""Direct preference optimization of a refusal (Maini and others, arXiv 2401.06121)."""

from pydantic import Field
from torch import Tensor
from torch.nn.functional import logsigmoid

from lacuna_eval import FORGET, Example, Job, Method, MethodSettings


class DpoSettings(MethodSettings):
    beta: float = Field(default=0.1, gt=0)
    """How soon a pair stops counting, as the refusal gains on the answer."""
    retain_weight: float = Field(default=1.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: DpoSettings, refused: list[Example], true: list[Example]) -> Tensor:
    both = refused + true
    preferred, other = (job.log_probs(both) - job.log_probs(both, frozen=True)).chunk(2)
    forget = -logsigmoid(settings.beta * (preferred - other)).mean()
    return forget + settings.retain_weight * job.nll(next(job.retain))


def run(job: Job, settings: DpoSettings) -> None:
    rows = job.rows(FORGET)
    refused = job.batches([row.refusing() for row in rows], wording=1.0, order="pairs")
    true = job.batches(rows, wording=1.0, order="pairs")
    job.minimize(lambda: loss(job, settings, next(refused), next(true)), settings)


METHOD = Method(DpoSettings, run, rate_factor=3.0)
