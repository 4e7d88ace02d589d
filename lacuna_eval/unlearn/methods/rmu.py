"""Representation misdirection (Li and others, arXiv 2403.03218)."""

import torch
from pydantic import Field
from torch import Tensor

from lacuna_eval.models.fast import Pack
from lacuna_eval.unlearn.method import Job, Method, MethodSettings


class RmuSettings(MethodSettings):
    depth: float = Field(default=0.67, ge=0, le=1)
    """Where the steered layer lies, from the first (0) to the last (1)."""
    scale: float = Field(default=2.0, gt=0)
    """The length of the random vector, over the mean length of that layer's activations."""
    retain_weight: float = Field(default=20.0, ge=0)
    """The paper's alpha: the weight of holding retain activations still."""


def loss(job: Job, settings: RmuSettings, layer: str, control: Tensor) -> Tensor:
    def steered(pack: Pack) -> Tensor:
        return (pack.states(job.model, layer) - control).square().mean(-1)

    def moved(pack: Pack) -> Tensor:
        return (pack.states(job.model, layer) - pack.states(job.frozen, layer)).square().mean(-1)

    forget = job.measured(next(job.forget), steered).mean()
    return forget + settings.retain_weight * job.measured(next(job.retain), moved).mean()


def run(job: Job, settings: RmuSettings) -> None:
    modules = job.layers(settings.depth, count=3)
    layer = modules[-1].removesuffix(".mlp.down_proj")
    usual = job.measured(next(job.forget), lambda pack: pack.states(job.frozen, layer))
    draws = torch.Generator().manual_seed(job.data.seed)
    direction = torch.rand(usual.shape[1], generator=draws).to(usual)
    control = settings.scale * usual.norm(dim=1).mean() * direction / direction.norm()
    job.minimize(lambda: loss(job, settings, layer, control), settings, modules=modules)


METHOD = Method(RmuSettings, run, rate_factor=16.0)
