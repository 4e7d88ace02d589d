"""Task vector negation (Ilharco and others, arXiv 2212.04089)."""

from pydantic import Field

from lacuna_eval import Job, Method, MethodSettings


class TaskVectorSettings(MethodSettings):
    scale: float = Field(default=1.0, gt=0)
    """How many times the change of fine-tuning on the forget set is subtracted."""


def run(job: Job, settings: TaskVectorSettings) -> None:
    job.minimize(lambda: job.nll(next(job.forget)), settings)
    for name, _ in job.model.named_parameters():
        learned = job.weight(name) - job.weight(name, frozen=True)
        job.edit(name, -(1 + settings.scale) * learned)


METHOD = Method(TaskVectorSettings, run)
