"""NPO with sharpness-aware minimization (Fan and others, arXiv 2502.05374)."""

from functools import partial

import torch
from pydantic import Field

from lacuna_eval import Job, Method, Step
from lacuna_eval.unlearn.methods import npo


class NpoSamSettings(npo.NpoSettings):
    radius: float = Field(default=0.01, gt=0)
    """The forget loss is taken at the worst weights within this distance."""
    retain_weight: float = Field(default=5.0, ge=0)
    """The weight of the retain loss."""


def add_forget_gradient(job: Job, settings: NpoSamSettings, step: Step) -> None:
    forget = partial(npo.loss_on, job, settings, next(job.forget))
    slope = step.gradients_at(step.weights, forget)
    reach = settings.radius / (float(step.norm(slope)) + 1e-12)
    worst = torch._foreach_add(step.weights, slope, alpha=reach)
    torch._foreach_add_(step.gradients, step.gradients_at(worst, forget))


def run(job: Job, settings: NpoSamSettings) -> None:
    job.minimize(
        lambda: settings.retain_weight * job.nll(next(job.retain)),
        settings,
        before_update=partial(add_forget_gradient, job, settings),
    )


METHOD = Method(NpoSamSettings, run)
