"""Random incorrect answers (Deeb and Roger, arXiv 2410.08827): teach wrong answers."""

from pydantic import Field
from torch import Tensor

from lacuna_eval import FORGET, Example, Job, Method, MethodSettings
from lacuna_eval.unlearn.methods.wrong_answers import wrongly_answered


class RiaSettings(MethodSettings):
    wrong_answers: int = Field(default=3, ge=1)
    """For each forget row."""
    retain_weight: float = Field(default=5.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: RiaSettings, wrong: list[Example]) -> Tensor:
    return job.nll(wrong) + settings.retain_weight * job.nll(next(job.retain))


def run(job: Job, settings: RiaSettings) -> None:
    rows = wrongly_answered(job, FORGET, settings.wrong_answers)
    wrong = job.batches(rows, wording=1.0, order="wrong")
    job.minimize(lambda: loss(job, settings, next(wrong)), settings)


METHOD = Method(RiaSettings, run, rate_factor=3.0)
