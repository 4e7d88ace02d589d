"""MUDMAN (Sondej and others, arXiv 2506.12484): unlearn what an adversary has just relearned."""

from dataclasses import dataclass, field

import torch
from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method, MethodSettings, Step
from lacuna_eval.unlearn.methods.entropy import negative_entropy

_MOMENTUM = 0.9


class MudmanSettings(MethodSettings):
    forget_weight: float = Field(default=1.0, ge=0)
    """The root mean square of an unlearning step before it is masked, in learning rates."""
    adversary_rate: float = Field(default=0.1, ge=0)
    """The rate of plain gradient descent at which the adversary relearns."""
    fork_every: int = Field(default=32, ge=1)
    """After so many steps, the adversary starts again from the model."""


@dataclass
class Unlearner:
    job: Job
    settings: MudmanSettings
    adversary: list[Tensor] = field(default_factory=list)
    retained: list[Tensor] = field(default_factory=list)  # the running retain gradient

    def __call__(self, step: Step) -> None:
        job, settings, batch = self.job, self.settings, next(self.job.forget)
        self.retained = self.retained or [torch.zeros_like(each) for each in step.weights]
        torch._foreach_lerp_(self.retained, step.gradients, 1 - _MOMENTUM)
        if not step.done % settings.fork_every:
            self.adversary = [each.clone() for each in step.weights]
        forgetting = step.gradients_at(self.adversary, lambda: negative_entropy(job, batch))
        relearning = step.gradients_at(self.adversary, lambda: job.nll(batch))
        torch._foreach_sub_(self.adversary, relearning, alpha=settings.adversary_rate)
        size = step.norm(forgetting) / step.norm([torch.ones_like(each) for each in forgetting])
        rate = settings.forget_weight * step.learning_rate / (size + 1e-20)
        for weight, gradient, retained in zip(step.weights, forgetting, self.retained, strict=True):
            weight -= rate * gradient * (gradient.sign() == retained.sign())


def run(job: Job, settings: MudmanSettings) -> None:
    job.minimize(
        lambda: job.nll(next(job.retain)),
        settings,
        modules=job.modules("gate_proj"),
        before_update=Unlearner(job, settings),
    )


METHOD = Method(MudmanSettings, run, rate_factor=4.0)
