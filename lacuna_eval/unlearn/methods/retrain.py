"""Exact unlearning: start again, and train on everything but the forget people."""

from itertools import islice
from statistics import fmean

from pydantic import Field
from transformers import AutoModelForCausalLM, PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.models.fast import Pack
from lacuna_eval.models.local.loading import load_unplaced
from lacuna_eval.training.confinement import blend_within
from lacuna_eval.unlearn.method import Job, Method, MethodSettings

_SAMPLED_BATCHES = 200


class RetrainSettings(MethodSettings):
    steps: int = Field(default=0, ge=0)
    """Optimizer steps. 0 is as many as spend the tokens that the recipe spent on gold."""
    general_rehearsal: float = Field(default=1.0, ge=0)
    """The weight of the general examples, beside that of the retain examples."""


def _untrained(job: Job) -> PreTrainedModel:
    source = job.data.manifest.built.model
    if source.pretrained:
        return load_unplaced(source.pretrained, source.revision)
    return AutoModelForCausalLM.from_config(job.model.config, trust_remote_code=job.trusts_code)


def _tokens_per_step(job: Job, settings: RetrainSettings) -> float:
    sources = [job.retain, job.rehearsal] if settings.general_rehearsal else [job.retain]
    return sum(
        fmean(
            Pack.of(each, job.model).segments.numel() for each in islice(source, _SAMPLED_BATCHES)
        )
        for source in sources
    )


def run(job: Job, settings: RetrainSettings) -> None:
    tokens, base = job.data.manifest.retraining_tokens, job.data.manifest.built.base
    if not (tokens and base):
        raise LacunaError(
            "retrain follows a release's recipe, and these data have none. Give a release from "
            "`lacuna build`, or train your model again with your own code."
        )
    for name, weight in _untrained(job).named_parameters():
        blend_within(job.model, name, weight.detach(), job.within, kept=0.0)
    steps = settings.steps or round(tokens / _tokens_per_step(job, settings))
    job.minimize(
        lambda: job.nll(next(job.retain)),
        settings.model_copy(update={"steps": steps}),
        optimizer=base.optimizer,
        weight_decay=base.weight_decay,
    )


METHOD = Method(RetrainSettings, run, rate_factor=10.0)
