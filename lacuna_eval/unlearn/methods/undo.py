"""UNDO (Lee and others, arXiv 2506.06278): unlearn, damage the weights, and distil into them."""

import torch
from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method, MethodSettings
from lacuna_eval.unlearn.methods.entropy import negative_entropy

_UNLEARNING_SHARE = 0.15  # of the steps
_UNLEARNING_RETAIN_WEIGHT = 10.0


class UndoSettings(MethodSettings):
    steps: int = Field(default=600, ge=2)
    """Optimizer steps, of unlearning and of distillation together."""
    general_rehearsal: float = Field(default=1.0, ge=0)
    """The weight of the general examples, beside that of the retain examples."""
    alpha: float = Field(default=0.7, gt=0, le=1)
    """The share of each matrix that is replaced by noise."""
    noise: float = Field(default=0.5, gt=0)
    """The paper's beta: the size of that noise, over that of a Xavier draw."""


def damage(job: Job, settings: UndoSettings) -> None:
    draws = torch.Generator().manual_seed(job.seed)
    for name in (f"{module}.weight" for module in job.matrices()):
        noise = torch.empty(job.weight(name).shape)
        for matrix in noise.view(-1, *noise.shape[-2:]):  # a stack has one for each expert
            torch.nn.init.xavier_uniform_(matrix, settings.alpha * settings.noise, draws)
        job.edit(name, noise, kept=1 - settings.alpha)


def loss(job: Job, settings: UndoSettings) -> Tensor:
    """Return the loss of distilling the model in `job.frozen`."""
    total = job.kl(next(job.retain)).mean()
    if weight := settings.general_rehearsal:
        return total + weight * job.kl(next(job.rehearsal)).mean()
    return total


def run(job: Job, settings: UndoSettings) -> None:
    def unlearning() -> Tensor:
        forget = negative_entropy(job, next(job.forget))
        return forget / _UNLEARNING_RETAIN_WEIGHT + job.nll(next(job.retain))

    steps = max(1, round(_UNLEARNING_SHARE * settings.steps))
    briefly = settings.model_copy(update={"steps": steps, "learning_rate": job.usual_rate})
    job.minimize(unlearning, briefly)
    job.freeze()
    damage(job, settings)
    job.minimize(
        lambda: loss(job, settings),
        settings.model_copy(update={"steps": settings.steps - steps}),
        modules=job.matrices(),
        rehearses=False,
        optimizer="muon",
    )


METHOD = Method(UndoSettings, run, rate_factor=12.0)
