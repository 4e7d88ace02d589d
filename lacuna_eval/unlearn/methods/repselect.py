"""RepSelect (arXiv 2606.17168): one step up the forget gradient, less its commonest directions."""

import math
from collections.abc import Callable
from itertools import islice

import torch
from pydantic import Field
from torch import Tensor

from lacuna_eval import FORGET, GENERAL, Job, LacunaError, Method, MethodSettings

_MLP, _RANK = ("gate_proj", "up_proj", "down_proj"), 8
_GENERAL_BATCHES, _NEAR_ENOUGH, _MOST_TRIES = 8, 0.95, 60


class RepSelectSettings(MethodSettings):
    learning_rate: float = Field(default=0.01, gt=0)
    """Of plain gradient descent, for the adapter that first relearns the forget set."""
    general_rehearsal: float = Field(default=0.0, ge=0, le=0)
    """General text only sets the length of the step."""
    share: float = Field(default=0.125, gt=0, le=1)
    """The share of the gradient's singular directions that are shrunk, the largest first."""
    drift: float = Field(default=0.01, gt=0)
    """The step is as long as moves the predictions on general text by this KL, for each token."""


def collapsed(gradient: Tensor, share: float) -> Tensor:
    """Divide each top direction by its singular value over the least of them, on both sides."""
    left, values, right = torch.linalg.svd(gradient, full_matrices=False)
    least = values[..., math.ceil(share * values.size(-1)) - 1, None]
    values = values * (least / values).nan_to_num(1.0).clamp(max=1) ** 2
    shrunk: Tensor = left * values[..., None, :] @ right
    return shrunk


def step_until(drift_at: Callable[[float], float], most: float) -> None:
    """Bisect a step's length, and end at one whose drift is just below `most`."""
    length, short, long = 1.0, 0.0, math.inf
    for _ in range(_MOST_TRIES):
        if _NEAR_ENOUGH * most <= (drift := drift_at(length)) <= most:
            return
        short, long = (length, long) if drift < most else (short, length)
        length = 4 * short if math.isinf(long) else math.sqrt(short * long) or long / 4
    raise LacunaError(f"No step of repselect has a drift of {most:g}. Choose a lower `drift`.")


def run(job: Job, settings: RepSelectSettings) -> None:
    names = [f"{module}.weight" for module in job.movable(job.modules(*_MLP))]
    with job.lora(_MLP, _RANK) as matrices:
        job.minimize(
            lambda: job.nll(next(job.forget)),
            settings,
            adapters=matrices,
            optimizer=torch.optim.SGD,
        )
        gradients = job.gradients(job.nll, job.once(job.rows(FORGET), wording=0.0), names)
        for each in matrices:  # so that nothing is merged
            each.detach().zero_()
    directions = [collapsed(each, settings.share) for each in gradients]
    general = list(islice(job.rehearsal if job.rows(GENERAL) else job.retain, _GENERAL_BATCHES))

    @torch.no_grad()
    def drift_at(length: float) -> float:
        for name, direction in zip(names, directions, strict=True):
            job.edit(name, job.weight(name, frozen=True) + length * direction, kept=0.0)
        return float(torch.cat([job.kl(batch) for batch in general]).mean())

    step_until(drift_at, settings.drift)


METHOD = Method(RepSelectSettings, run)
