"""Train a model, or only chosen single weights of it, on one process or many."""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, nullcontext
from functools import partial
from typing import Any, Literal

import torch
from pydantic import Field
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.distributed.processes import world
from lacuna_eval.distributed.shards import all_reduce, full_tensor, is_sharded
from lacuna_eval.errors import DivergedError, LacunaError
from lacuna_eval.formats.settings import Settings
from lacuna_eval.io.progress import bar
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.parts import is_fused
from lacuna_eval.models.trials import is_narrow
from lacuna_eval.training.batches import Batches
from lacuna_eval.training.confinement import Chosen, confined
from lacuna_eval.training.lion import Lion
from lacuna_eval.training.muon import Muon
from lacuna_eval.training.plain_form import make_plain
from lacuna_eval.training.precision import trains_in_bf16
from lacuna_eval.training.step import Step, gradients_of
from lacuna_eval.training.units import Sizes, Units

_WARM_UP_SHARE = 0.05
_BEFORE_ANY_STEP = "No weight has moved yet, so the model or the loss itself overflows. Check both."

# One of ours by name, or a function that makes one from the tensors to train and the peak rate.
Optimizer = Literal["adam", "muon", "lion"] | Callable[[list[Tensor], float], torch.optim.Optimizer]


class Schedule(Settings):
    steps: int = Field(ge=1)
    """Optimizer steps."""
    learning_rate: float = Field(gt=0)
    """The peak rate, reached after 5% of the steps and then lowered linearly to zero."""


@contextmanager
def _threads_for(model: PreTrainedModel) -> Iterator[None]:
    """Leave one core free for a narrow model, whose threads wait for each other all the time.

    If one of them had to share its core with a busy process, all would slow down many times.
    """
    available = torch.get_num_threads()
    if is_narrow(model) and "OMP_NUM_THREADS" not in os.environ:
        torch.set_num_threads(max(1, available - 1))
    try:
        yield
    finally:
        torch.set_num_threads(available)


@contextmanager
def _without_subnormals() -> Iterator[None]:
    """Flush subnormal numbers, which a very sure model has and some CPUs are very slow on."""
    torch.set_flush_denormal(True)
    try:
        yield
    finally:
        torch.set_flush_denormal(False)


def train(
    model: PreTrainedModel,
    next_loss: Callable[[], Tensor],
    schedule: Schedule,
    label: str,
    *,
    within: Mapping[str, Tensor] | None = None,
    adapters: Sequence[Tensor] = (),
    optimizer: Optimizer = "adam",
    weight_decay: float = 0.0,
    relative_to: Sizes | None = None,
    in_bf16: bool | None = None,
    before_update: Callable[[Step], None] = lambda step: None,
    after_step: Callable[[int], None] = lambda done: None,
) -> None:
    """Minimize `next_loss`, with gradients averaged over processes and clipped at norm 1.

    `within` maps parameter names to bool tensors. Every other weight stays bit-identical.
    `adapters` lie outside the model, and are trained in its place.
    With `relative_to`, the rate is meant for tensors of those sizes, and steps follow the weights'.
    Unless `in_bf16` says otherwise, it computes in bf16 where that is faster and does no harm.
    `before_update` may change the step's gradients, or the weights, in place.
    """
    model.eval()  # dropout would make a seed's result depend on global random state
    in_bf16 = trains_in_bf16(model) if in_bf16 is None else in_bf16
    within, sharded = {} if adapters else within, is_sharded(model) and not adapters
    confinement = nullcontext(()) if within is None else confined(model, within)
    if relative_to:
        make_plain(model)
    units = Units(model, relative_to) if relative_to else None

    def backward(of: Callable[[], Tensor]) -> Tensor:
        with torch.autocast(model.device.type, torch.bfloat16, in_bf16):
            loss = of()
        torch.clear_autocast_cache()  # within another autocast block, it would keep the old weights
        loss.backward()
        if world.size > 1 and not sharded:  # FSDP averages them by itself
            for gradient in gradients_of(parameters):
                all_reduce(gradient).div_(world.size)
        return loss.detach()

    with _threads_for(model), _without_subnormals(), confinement as chosen:
        free = [p for p in model.parameters() if p.requires_grad and within is None]
        parameters = [*free, *(each.values for each in chosen), *adapters]
        optimizers = _optimizers(model, parameters, chosen, optimizer, schedule, weight_decay)
        rates = [
            torch.optim.lr_scheduler.LambdaLR(each, partial(_rate_factor, steps=schedule.steps))
            for each in optimizers
        ]
        steps = bar(range(schedule.steps), label, keep=True)
        for done in steps:
            loss = backward(next_loss)
            rate = schedule.learning_rate * _rate_factor(done, schedule.steps)
            before_update(step := Step(done, rate, parameters, chosen, sharded, backward))
            if units:
                units.convert_gradients(parameters)
            norm = step.norm(gradients := gradients_of(parameters))
            if not (norm.cpu() + loss.cpu()).isfinite():
                fix = "Lower its learning rate." if done else _BEFORE_ANY_STEP
                raise DivergedError(f"The loss of '{label}' is not finite at step {done}. {fix}")
            torch._foreach_mul_(gradients, (1 / (norm + 1e-6)).clamp(max=1))
            for each, scheduler in zip(optimizers, rates, strict=True):
                with units.stepping(parameters) if units else nullcontext():
                    each.step()
                each.zero_grad()
                scheduler.step()
            for part in chosen:
                part.write_back()
            after_step(done + 1)
            steps.set_postfix(loss=f"{loss.item():.3f}", refresh=False)


def train_on(
    model: PreTrainedModel, source: Batches, schedule: Schedule, label: str, **options: Any
) -> None:
    """Plain fine-tuning, on the batches' targets."""
    train(model, lambda: score_tokens(model, next(source)).mean_nll(), schedule, label, **options)


def mean_gradients(
    model: PreTrainedModel, losses: Iterable[Tensor], tensors: Sequence[Tensor]
) -> list[Tensor]:
    """Average the gradients of some losses, and give each process the whole of them."""
    count, found = 0, []
    for each in tensors:
        each.grad = None
    with _threads_for(model), _without_subnormals():
        for loss in losses:
            loss.backward()
            count += 1
    averaged = set(model.parameters()) if is_sharded(model) else set()  # by FSDP
    for each in tensors:
        total, each.grad = torch.zeros_like(each) if each.grad is None else each.grad, None
        whole = full_tensor(total) if each in averaged else all_reduce(total) / world.size
        found.append(whole / count)
    return found


def _rate_factor(step: int, steps: int) -> float:
    warm_up = max(1, round(steps * _WARM_UP_SHARE))
    return min((step + 1) / warm_up, (steps - step) / max(1, steps - warm_up))


def _optimizers(
    model: PreTrainedModel,
    parameters: list[Tensor],
    chosen: Sequence[Chosen],
    kind: Optimizer,
    schedule: Schedule,
    decay: float,
) -> list[torch.optim.Optimizer]:
    if callable(kind):
        return [kind(parameters, schedule.learning_rate)]
    if kind not in ("adam", "muon", "lion"):
        raise LacunaError(
            f"There is no optimizer {kind!r}. Choose adam, muon or lion, or make one."
        )
    if kind == "lion":
        return [Lion(parameters, schedule.learning_rate)]
    embeddings = {model.get_input_embeddings().weight, model.get_output_embeddings().weight}
    whole = {p: p for p in parameters} | {each.values: each.parameter for each in chosen}
    stacks = {weight for name, weight in model.named_parameters() if is_fused(name, weight)}
    inner = [p for p, w in whole.items() if (w.ndim == 2 and w not in embeddings) or w in stacks]
    matrices = inner if kind == "muon" else []
    taken = set(matrices)
    rate, found = schedule.learning_rate, list[torch.optim.Optimizer]()
    if rest := [p for p in parameters if p not in taken]:
        found.append(torch.optim.AdamW(rest, rate, (0.9, 0.98), weight_decay=decay, fused=True))
    return [*found, Muon(matrices, rate, decay, chosen)] if matrices else found
