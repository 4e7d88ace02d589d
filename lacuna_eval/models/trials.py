"""A shortcut is taken only for a model on which it gives what plain forward passes give."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import TypeVar
from weakref import WeakKeyDictionary

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.errors import is_out_of_memory

T = TypeVar("T")

WIDE = 512  # below this, a CPU spends much of a pass outside the matrix products
_MOST_NATS = 2e-3
_ROUNDING = 2**-14  # of the largest logit. Pythia's pass 1,000, and round by a hundredth of a nat.


def is_narrow(model: PreTrainedModel) -> bool:
    return bool(model.config.get_text_config().hidden_size < WIDE)


def once_per_model(decide: Callable[[PreTrainedModel], T]) -> Callable[[PreTrainedModel], T]:
    decided: WeakKeyDictionary[PreTrainedModel, T] = WeakKeyDictionary()

    @wraps(decide)
    def remembered(model: PreTrainedModel) -> T:
        if model not in decided:
            with torch.no_grad(), torch.autocast(model.device.type, enabled=False):
                decided[model] = decide(model)
        return decided[model]

    return remembered


def trial_text(model: PreTrainedModel, length: int, seed: int) -> list[int]:
    tokens, draws = model.config.get_text_config().vocab_size, torch.Generator().manual_seed(seed)
    return torch.randint(tokens, (length,), generator=draws).tolist()


def plain_logits(model: PreTrainedModel, ids: Sequence[int]) -> Tensor:
    inputs = torch.tensor([ids], device=model.device)
    logits: Tensor = model(input_ids=inputs, use_cache=False).logits[0]
    return logits


def agrees(shortcut: Callable[[], Tensor], plain: Tensor) -> bool:
    try:
        logits = shortcut()
    except Exception as refusal:  # each family refuses a shortcut in a way of its own
        if is_out_of_memory(refusal):
            raise
        return False
    if logits.shape != plain.shape:
        return False
    error = logits.float().log_softmax(-1) - plain.float().log_softmax(-1)
    rounding = max(_ROUNDING * float(plain.abs().max()), 32 * torch.finfo(plain.dtype).eps)
    return bool(error.abs().max() <= max(_MOST_NATS, rounding))
