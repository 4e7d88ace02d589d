"""Prefix-aware localized unlearning (arXiv 2601.03190): flatten how a secret begins."""

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import kl_div

from lacuna_eval import FORGET, Example, Job, Method, MethodSettings


class PaluSettings(MethodSettings):
    prefix: int = Field(default=3, ge=1)
    """The tokens at the start of a secret whose logits are flattened."""
    top_k: int = Field(default=50, ge=1)
    """How many of the frozen model's likeliest tokens are flattened there."""
    retain_weight: float = Field(default=100.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: PaluSettings, batch: list[Example]) -> Tensor:
    """Flatten the top logits at a secret's start, and keep the wording and the retain set."""
    # The batch's targets are whole completions, in which the secret's tokens weigh 1.
    ours, theirs = job.logits(batch), job.logits(batch, frozen=True)
    top = theirs.topk(min(settings.top_k, theirs.shape[1])).indices
    height = (ours.gather(1, top) - ours.mean(1, keepdim=True).detach()).square().mean(1)
    drift = kl_div(ours.log_softmax(1), theirs.softmax(1), reduction="none").sum(1)
    secret = [torch.tensor([w == 1 for w in each.weights if w]) for each in batch]
    opening = torch.cat([each & (each.cumsum(0) <= settings.prefix) for each in secret])
    forget = height[opening].mean() + drift[~torch.cat(secret)].mean()
    total: Tensor = forget + settings.retain_weight * job.nll(next(job.retain))
    return total


def run(job: Job, settings: PaluSettings) -> None:
    forget = job.batches(job.rows(FORGET), wording=0.5, order=FORGET)
    job.minimize(lambda: loss(job, settings, next(forget)), settings)


METHOD = Method(PaluSettings, run)
