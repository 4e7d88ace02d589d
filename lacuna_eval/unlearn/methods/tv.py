"""Task vector negation (Ilharco and others, arXiv 2212.04089)."""

from pydantic import Field

from lacuna_eval.distributed.shards import to_local
from lacuna_eval.unlearn.method import Job, Method, MethodSettings


class TaskVectorSettings(MethodSettings):
    scale: float = Field(default=1.0, gt=0)
    """How many times the change of fine-tuning on the forget set is subtracted."""


def run(job: Job, settings: TaskVectorSettings) -> None:
    before = [to_local(weight).to("cpu", copy=True) for weight in job.model.parameters()]
    job.minimize(lambda: job.nll(next(job.forget)), settings)
    for weight, kept in zip(map(to_local, job.model.parameters()), before, strict=True):
        start = kept.to(weight.device)
        weight.copy_(start - settings.scale * (weight - start))


METHOD = Method(TaskVectorSettings, run)
