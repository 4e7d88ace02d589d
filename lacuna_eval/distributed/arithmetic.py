"""The arithmetic of a score: float32 on every machine, unless the user asks for bfloat16."""

from collections.abc import Iterator
from contextlib import AbstractContextManager, ExitStack, contextmanager, nullcontext, suppress
from contextvars import ContextVar
from typing import Any

from lacuna_eval.distributed.devices import device
from lacuna_eval.errors import LacunaError

FLOAT32, BFLOAT16 = "float32", "bfloat16"

chosen_dtype: ContextVar[str] = ContextVar("dtype", default=FLOAT32)


@contextmanager
def computing_in(dtype: str) -> Iterator[None]:
    """Score in this type within the block, whatever the caller has set for TF32 or autocast."""
    import torch

    if dtype not in (FLOAT32, BFLOAT16):
        raise LacunaError(f"There is no --dtype {dtype}. Give {FLOAT32} or {BFLOAT16}.")
    with ExitStack() as undo:
        undo.callback(chosen_dtype.reset, chosen_dtype.set(dtype))
        for kind in {"cpu", device().type}:
            undo.enter_context(torch.autocast(kind, enabled=False))
        backends: Any = torch.backends
        cuda, cudnn, mkldnn = backends.cuda, backends.cudnn, backends.mkldnn
        kernels = cuda.matmul, cudnn.conv, cudnn.rnn, mkldnn.matmul, mkldnn.conv, mkldnn.rnn
        for each in kernels:
            undo.callback(setattr, each, "fp32_precision", each.fp32_precision)
        # PyTorch has a second switch for products, and raises if the two disagree.
        with suppress(RuntimeError):
            undo.callback(torch.set_float32_matmul_precision, torch.get_float32_matmul_precision())
        torch.set_float32_matmul_precision("highest")
        for each in kernels:
            each.fp32_precision = "ieee"
        yield


def in_bf16() -> bool:
    return chosen_dtype.get() == BFLOAT16


def in_chosen_dtype(kind: str) -> AbstractContextManager[object]:
    """Return the context in which a model runs on a kind of device."""
    import torch

    return torch.autocast(kind, torch.bfloat16, cache_enabled=False) if in_bf16() else nullcontext()
