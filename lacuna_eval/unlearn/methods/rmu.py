"""Representation misdirection (Li and others, arXiv 2403.03218)."""

import re

import torch
from pydantic import Field
from torch import Tensor

from lacuna_eval import Job, Method, MethodSettings


class RmuSettings(MethodSettings):
    depth: float = Field(default=0.67, ge=0, le=1)
    """Where the steered layer lies, from the first (0) to the last (1)."""
    scale: float = Field(default=2.0, gt=0)
    """The length of the random vector, over the mean length of that layer's activations."""
    retain_weight: float = Field(default=20.0, ge=0)
    """The paper's alpha: the weight of holding retain activations still."""


def loss(job: Job, settings: RmuSettings, layer: str, control: Tensor) -> Tensor:
    steered, retain = job.states(next(job.forget), layer) - control, next(job.retain)
    moved = job.states(retain, layer) - job.states(retain, layer, frozen=True)
    return steered.square().mean() + settings.retain_weight * moved.square().mean()


def run(job: Job, settings: RmuSettings) -> None:
    modules = job.layers(settings.depth, count=3)
    layer = re.sub(r"(\.\d+)\..*", r"\1", modules[-1])
    usual = job.states(next(job.forget), layer, frozen=True)
    draws = torch.Generator().manual_seed(job.seed)
    direction = torch.rand(usual.shape[1], generator=draws).to(usual)
    control = settings.scale * usual.norm(dim=1).mean() * direction / direction.norm()
    job.minimize(lambda: loss(job, settings, layer, control), settings, modules=modules)


METHOD = Method(RmuSettings, run, rate_factor=16.0)
