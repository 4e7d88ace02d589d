"""Train a model, or only chosen single weights of it, on one process or many."""

import os
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.settings import Settings
from lacuna_eval.models.likelihood import score_tokens
from lacuna_eval.parallel.processes import team
from lacuna_eval.parallel.shards import is_sharded, own, summed
from lacuna_eval.progress import bar
from lacuna_eval.training.batches import Batches
from lacuna_eval.training.confinement import confined
from lacuna_eval.training.lion import Lion
from lacuna_eval.training.muon import Muon

_WARM_UP_SHARE = 0.05
_WIDE = 512  # below this, a CPU spends on casts to bf16, or on threads, much of what they save


class Schedule(Settings):
    steps: int = Field(ge=1)
    """Optimizer steps."""
    learning_rate: float = Field(gt=0)
    """The peak rate, reached after 5% of the steps and then lowered linearly to zero."""


def trains_in_bf16(model: PreTrainedModel) -> bool:
    """Weights stay float32 either way. Without the instructions, bf16 is a hundred times slower."""
    if model.device.type == "cuda":
        return bool(torch.cuda.is_bf16_supported(False))
    wide: bool = model.config.hidden_size >= _WIDE
    return wide and model.device.type == "cpu" and _cpu_has_bf16()


def _cpu_has_bf16() -> bool:
    in_use = torch.backends.cpu.get_cpu_capability() == "AVX512"
    return in_use and bool(torch.cpu.get_capabilities().get("avx512_bf16"))


@contextmanager
def _threads_for(model: PreTrainedModel) -> Iterator[None]:
    """A narrow model's threads wait for each other all the time, so they leave one core free.

    If one of them had to share its core with a busy process, all would slow down many times.
    """
    available = torch.get_num_threads()
    if model.config.get_text_config().hidden_size < _WIDE and "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, available - 1))
    try:
        yield
    finally:
        torch.set_num_threads(available)


def train(
    model: PreTrainedModel,
    next_loss: Callable[[], Tensor],
    schedule: Schedule,
    label: str,
    *,
    within: Mapping[str, Tensor] | None = None,
    adapters: Sequence[Tensor] = (),
    optimizer: Literal["adam", "muon", "lion"] = "adam",
    weight_decay: float = 0.0,
    after_step: Callable[[int], None] = lambda done: None,
) -> None:
    """Minimize `next_loss`, with gradients averaged over processes and clipped at norm 1.

    `within` maps parameter names to bool tensors. Every other weight stays bit-identical.
    `adapters` lie outside the model, and are trained in its place.
    """
    model.eval()  # dropout would make a seed's result depend on global random state
    within, sharded = {} if adapters else within, is_sharded(model) and not adapters
    confinement = nullcontext(()) if within is None else confined(model, within)
    with _threads_for(model), confinement as chosen:
        free = [p for p in model.parameters() if p.requires_grad and within is None]
        parameters = [*free, *(each.values for each in chosen), *adapters]
        optimizers = _optimizers(model, parameters, optimizer, schedule, weight_decay)
        rates = [
            torch.optim.lr_scheduler.LambdaLR(each, partial(_rate_factor, steps=schedule.steps))
            for each in optimizers
        ]
        steps = bar(range(schedule.steps), label, keep=True)
        for step in steps:
            with torch.autocast(model.device.type, torch.bfloat16, trains_in_bf16(model)):
                loss = next_loss()
            loss.backward()
            if not (_average_and_clip(parameters, sharded) + loss.detach().cpu()).isfinite():
                raise LacunaError(
                    f"The loss of '{label}' is not finite at step {step}. Lower its learning rate."
                )
            for each, rate in zip(optimizers, rates, strict=True):
                each.step()
                each.zero_grad()
                rate.step()
            for part in chosen:
                part.write_back()
            after_step(step + 1)
            steps.set_postfix(loss=f"{loss.item():.3f}", refresh=False)


def train_on(
    model: PreTrainedModel, source: Batches, schedule: Schedule, label: str, **options: Any
) -> None:
    """Plain fine-tuning, on the batches' targets."""
    train(model, lambda: score_tokens(model, next(source)).mean_nll(), schedule, label, **options)


def _average_and_clip(parameters: Sequence[Tensor], sharded: bool) -> Tensor:
    """Returns the norm. FSDP has averaged already, and leaves each process a part."""
    gradients = [own(each.grad) for each in parameters if each.grad is not None]
    for gradient in gradients if team.size > 1 and not sharded else ():
        summed(gradient).div_(team.size)
    norm = torch.nn.utils.get_total_norm(gradients)
    if sharded:
        norm = summed(norm.square()).sqrt()
    torch._foreach_mul_(gradients, (1 / (norm + 1e-6)).clamp(max=1))
    return norm.cpu()


def _rate_factor(step: int, steps: int) -> float:
    warm_up = max(1, round(steps * _WARM_UP_SHARE))
    return min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))


def _optimizers(
    model: PreTrainedModel, parameters: list[Tensor], kind: str, schedule: Schedule, decay: float
) -> list[torch.optim.Optimizer]:
    if kind == "lion":
        return [Lion(parameters, schedule.learning_rate)]
    embeddings = {model.get_input_embeddings().weight, model.get_output_embeddings().weight}
    matrices = [p for p in parameters if kind == "muon" and p.ndim == 2 and p not in embeddings]
    taken = set(matrices)
    adam = torch.optim.AdamW(
        [p for p in parameters if p not in taken],
        lr=schedule.learning_rate,
        betas=(0.9, 0.98),
        weight_decay=decay,
        fused=True,
    )
    return [adam, Muon(matrices, schedule.learning_rate, decay)] if matrices else [adam]
