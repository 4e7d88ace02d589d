"""Exact unlearning: start again, and train on everything but the forget people."""

from itertools import islice
from statistics import fmean

from pydantic import Field

from lacuna_eval import Job, Method, MethodSettings

_SAMPLED_BATCHES = 200


class RetrainSettings(MethodSettings):
    steps: int = Field(default=0, ge=0)
    """Optimizer steps. 0 is as many as spend the tokens that the recipe spent on gold."""
    general_rehearsal: float = Field(default=1.0, ge=0)
    """The weight of the general examples, beside that of the retain examples."""


def _tokens_per_step(job: Job, settings: RetrainSettings) -> float:
    sources = [job.retain, job.rehearsal] if settings.general_rehearsal else [job.retain]
    return sum(fmean(map(job.tokens, islice(each, _SAMPLED_BATCHES))) for each in sources)


def run(job: Job, settings: RetrainSettings) -> None:
    start, tokens, optimizer, weight_decay = job.retraining()
    for name, weight in start.named_parameters():
        job.edit(name, weight, kept=0.0)
    del start  # it is as large as the model
    steps = settings.steps or round(tokens / _tokens_per_step(job, settings))
    job.minimize(
        lambda: job.nll(next(job.retain)),
        settings.model_copy(update={"steps": steps}),
        optimizer=optimizer,
        weight_decay=weight_decay,
    )


METHOD = Method(RetrainSettings, run, rate_factor=10.0)
