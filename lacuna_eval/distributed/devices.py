"""The device that models run on."""

from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import TYPE_CHECKING

from lacuna_eval.distributed.processes import world
from lacuna_eval.errors import LacunaError

if TYPE_CHECKING:
    import torch

_WITHOUT_FLOAT64 = {"mps"}
_GPU_BATCH_FACTOR = 8
_chosen: "ContextVar[torch.device | None]" = ContextVar("device", default=None)


def device() -> "torch.device":
    """Return the device that the user chose, else this process's accelerator, else the CPU."""
    import torch
    from accelerate import PartialState

    found: torch.device = _chosen.get() or PartialState().device
    return torch.device("cpu") if found.type == "cpu" else found  # and not cpu:0


def batch_factor() -> int:
    """Return how many times larger a batch is here than on a CPU. A GPU waits on small ones."""
    return _GPU_BATCH_FACTOR if device().type == "cuda" else 1


@contextmanager
def on_device(name: str | None) -> Iterator[None]:
    before = _chosen.set(_usable(name) if name else _chosen.get())
    try:
        yield
    finally:
        _chosen.reset(before)


def _usable(name: str) -> "torch.device":
    import torch

    if world.size > 1:
        raise LacunaError("A launch gives each process its device. Leave out --device.")
    try:
        torch.ones(1, device=name).item()
    except (RuntimeError, AssertionError, ImportError):
        accelerator = torch.accelerator.current_accelerator(check_available=True)
        raise LacunaError(
            f"There is no device '{name}' that PyTorch can use here. "
            f"Give --device cpu{f' or {accelerator}' if accelerator else ''}."
        ) from None
    return torch.device(name)


def in_float64(tensor: "torch.Tensor") -> "torch.Tensor":
    """Convert a tensor to float64, on the CPU if its device lacks that type."""
    return (tensor.cpu() if tensor.device.type in _WITHOUT_FLOAT64 else tensor).double()
