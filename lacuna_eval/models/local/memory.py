"""The memory that scoring a model needs, and whether this machine has it."""

from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

import psutil
import torch
from transformers import AutoConfig, AutoModelForCausalLM, PreTrainedModel

from lacuna_eval.distributed.devices import device
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.progress import notice
from lacuna_eval.models import compact
from lacuna_eval.models.footprint import allowance_for, factor_bytes
from lacuna_eval.models.local import adapters
from lacuna_eval.models.local.loading import loading
from lacuna_eval.models.local.storage import tensors_in, type_to_hold
from lacuna_eval.models.local.user_model import type_of_lineage

_RUNTIME = 0.7e9  # the libraries, or an accelerator's context
_SLACK = 1.2  # allocators keep more than is in use
_TRAINED = 28  # bytes for a small model's weight: three copies, its gradient and its moments
_PASSING = 200  # a very small model's batches end before its allowance does
_CONTAINER = Path("/sys/fs/cgroup")


def scoring_bytes(model: PreTrainedModel, dtype: torch.dtype) -> float:
    """Estimate the peak for a model that is held in a type. Its weights may be mere shapes."""
    if not compact.is_large(model):
        return _of_small(model.num_parameters())
    weights: int = model.num_parameters()
    factors: int = sum(factor_bytes(each.shape) for each in model.parameters())
    return _RUNTIME + dtype.itemsize * weights + factors + _SLACK * allowance_for(weights)


def _of_small(weights: int) -> float:
    return _RUNTIME + _TRAINED * weights + min(allowance_for(weights), _PASSING * weights)


def _need_of(model: Path | PreTrainedModel, trusted: bool) -> float:
    if not isinstance(model, Path):
        is_merged = hasattr(model, "peft_config")
        return scoring_bytes(
            model, torch.float32 if is_merged else type_to_hold(model.state_dict())
        )
    folders = adapters.lineage(model, None, trusted)
    stored = sum(each.numel() for each in tensors_in(folders[-1]).values())
    if 2 * stored <= compact.LARGE:  # even at two weights to a byte
        return _of_small(stored)
    with loading(str(model)), torch.device("meta"):
        config = AutoConfig.from_pretrained(folders[-1], trust_remote_code=trusted)
        shapes = AutoModelForCausalLM.from_config(config, trust_remote_code=trusted)
    return scoring_bytes(shapes, type_of_lineage(folders))


def _room() -> float:
    """Return the memory that this process could have on its device, with what it has already."""
    if (chosen := device()).type == "cuda":
        return float(torch.cuda.mem_get_info(chosen)[0] + torch.cuda.memory_reserved(chosen))
    room = psutil.virtual_memory().available + psutil.Process().memory_info().rss
    with suppress(OSError, ValueError):  # outside a container there is no such limit
        room = min(room, int((_CONTAINER / "memory.max").read_text(encoding="ascii")))
    return float(room)


def require_room(models: Iterable[tuple[Path | PreTrainedModel, bool]]) -> None:
    """Say what the largest of some models needs, and refuse if it cannot fit.

    Each comes with whether its code is trusted.
    """
    needs = []
    for model, trusted in models:
        with suppress(LacunaError):  # loading it will say what is wrong
            needs.append(_need_of(model, trusted))
    if not needs:
        return
    need, room = max(needs), _room()
    said = (
        f"This run needs about {need / 1e9:.1f} GB on {device()}, and {room / 1e9:.1f} GB is free."
    )
    if need > room:
        raise LacunaError(
            f"{said} Choose another --device, free some memory, or serve the model and score it "
            "as openai:MODEL with --tokenizer."
        )
    notice(said)
