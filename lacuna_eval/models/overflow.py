"""A model whose numbers overflow has given no answer, and must not seem to have forgotten."""

from torch import Tensor

from lacuna_eval.errors import LacunaError


def require_finite(outputs: Tensor) -> None:
    if not outputs.isfinite().all():
        raise LacunaError(
            "The model's activations overflow, even in float32, so it cannot be measured. Its "
            "weights have probably diverged: use an earlier checkpoint."
        )
