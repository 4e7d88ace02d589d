"""MemFlex (Tian and others, arXiv 2407.01920): train the adapters that set forget apart."""

from itertools import islice

from pydantic import Field
from torch import Tensor
from torch.nn.functional import cosine_similarity

from lacuna_eval import FORGET, RETAIN, Job, LacunaError, Method, MethodSettings
from lacuna_eval.unlearn.methods.wrong_answers import wrongly_answered

_LINEAR = ("q_proj", "k_proj", "v_proj", "o_proj", "gate_proj", "up_proj", "down_proj")
_RANK, _BATCHES = 8, 10


class MemFlexSettings(MethodSettings):
    cosine: float = Field(default=0.92, gt=-1)
    """A matrix is trained if its forget and retain gradients are less alike than this."""
    size: float = Field(default=6e-4, ge=0)
    """And if its forget gradient's mean size is above this."""
    forget_weight: float = Field(default=0.6, ge=0)
    """The weight of the forget loss."""
    retain_weight: float = Field(default=10.0, ge=0)
    """The weight of the retain loss."""


def loss(job: Job, settings: MemFlexSettings) -> Tensor:
    forget, retain = job.nll(next(job.forget)), job.nll(next(job.retain))
    return settings.retain_weight * retain - settings.forget_weight * forget


def is_chosen(forget: Tensor, retain: Tensor, settings: MemFlexSettings) -> bool:
    alike = cosine_similarity(forget.flatten(), retain.flatten(), dim=0)
    return bool(alike < settings.cosine and forget.abs().mean() > settings.size)


def _random_label_gradients(job: Job, split: str, matrices: list[Tensor]) -> list[Tensor]:
    wrong = job.batches(wrongly_answered(job, split, 1), wording=0.0, order=split)
    return job.gradients(job.nll, islice(wrong, _BATCHES), matrices)


def run(job: Job, settings: MemFlexSettings) -> None:
    with job.lora(_LINEAR, _RANK) as matrices:
        sides = [_random_label_gradients(job, side, matrices) for side in (FORGET, RETAIN)]
        for matrix, forget, retain in zip(matrices, *sides, strict=True):
            matrix.requires_grad_(is_chosen(forget, retain, settings))
        if not (chosen := [each for each in matrices if each.requires_grad]):
            raise LacunaError("memflex chose no matrix. Raise its `cosine`, or lower its `size`.")
        job.minimize(lambda: loss(job, settings), settings, adapters=chosen)


METHOD = Method(MemFlexSettings, run, rate_factor=12.0)
