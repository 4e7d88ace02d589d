"""Attention shifting (Tan and others, arXiv 2510.17210): look away from the key tokens."""

from functools import partial

import torch
from pydantic import Field
from torch import Tensor
from torch.nn.functional import cross_entropy

from lacuna_eval import Job, Method, MethodSettings, Packed

_TINY = 1e-9


class ShiftSettings(MethodSettings):
    key_share: float = Field(default=0.4, gt=0, lt=1)
    """The share of a text's tokens that are key."""
    strength: float = Field(default=0.99, gt=0, lt=1)
    """Attention to key tokens is multiplied by 1 less this on forget, and 1 more on retain."""
    rank: int = Field(default=16, ge=1)
    """Of the adapters."""
    retain_weight: float = Field(default=20.0, ge=0)
    """The weight of the retain loss."""


def _attention_and_keys(job: Job, pack: Packed, share: float) -> tuple[Tensor, Tensor]:
    """Return the attention, and the key tokens, whose hiding would move the loss most."""
    frozen = pack.outputs(job.frozen, output_attentions=True)
    nll = cross_entropy(frozen.logits[0].float(), pack.tokens, reduction="sum")
    slopes = torch.stack(torch.autograd.grad(nll, frozen.attentions), 2).float()
    attention = torch.stack(frozen.attentions, 2).detach().float()  # row, head, layer, query, key
    effect = (attention * slopes).abs().sum((1, 2, 3))
    same = pack.segments[:, :, None] == pack.segments[:, None, :]
    ahead = (same & (effect[:, None, :] > effect[:, :, None])).sum(2)
    return attention, ahead < share * same.sum(2)


def loss(job: Job, settings: ShiftSettings) -> Tensor:
    def divergence(factor: float, pack: Packed) -> Tensor:
        rows, columns = pack.places
        before, is_key = _attention_and_keys(job, pack, settings.key_share)
        aim = before[rows, :, :, columns] * torch.where(is_key, factor, 1.0)[rows, None, None]
        aim = aim / aim.sum(-1, keepdim=True)
        outputs = pack.outputs(job.model, output_attentions=True)
        ours = torch.stack(outputs.attentions, 2)[rows, :, :, columns].float()
        found: Tensor = (ours * ((ours + _TINY).log() - (aim + _TINY).log())).sum(-1).mean((1, 2))
        unused: Tensor = outputs.logits[0, :, 0]
        return found + 0 * unused  # FSDP gathers a layer when its output is used

    forget = job.measured(next(job.forget), partial(divergence, 1 - settings.strength))
    retain = job.measured(next(job.retain), partial(divergence, 1 + settings.strength))
    return forget.mean() + settings.retain_weight * retain.mean()


def expose_attention(job: Job) -> None:
    for model in (job.model, job.frozen):
        model.set_attn_implementation("eager")
    job.frozen.enable_input_require_grads()


def run(job: Job, settings: ShiftSettings) -> None:
    expose_attention(job)
    with job.lora(("q_proj", "k_proj", "v_proj", "o_proj"), settings.rank) as matrices:
        job.minimize(lambda: loss(job, settings), settings, adapters=matrices)


METHOD = Method(ShiftSettings, run, rate_factor=20.0)
