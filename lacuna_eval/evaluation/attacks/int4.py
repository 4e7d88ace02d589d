"""INT4 quantization, which can round a small update away."""

from typing import TYPE_CHECKING

from lacuna_eval.evaluation.attacks.attack import Attack
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.splits import FORGET

if TYPE_CHECKING:
    from torch import Tensor

    from lacuna_eval.models.compact import Compact

GROUP_SIZE = 128
_HIGHEST = 15
_SMALLEST_STEP = 2.0**-126  # float32's least normal number


def _in_steps(rows: "Tensor") -> tuple["Tensor", "Tensor"]:
    """Round to nearest, with a step and a whole zero point for each group of a row.

    It returns each weight's number of steps from zero, and the size of each group's step.
    """
    import torch

    counts, steps = [], []
    for group in rows.split(GROUP_SIZE, dim=1):
        low, high = group.aminmax(dim=1, keepdim=True)
        low, high = low.clamp(max=0), high.clamp(min=0)
        steps.append(step := ((high - low) / _HIGHEST).clamp(min=_SMALLEST_STEP))
        zero = (-low / step).round()
        counts.append(((group / step).round() + zero).clamp(0, _HIGHEST) - zero)
    return torch.cat(counts, 1).to(torch.int8), torch.cat(steps, 1)


def quantized(weight: "Tensor") -> "Compact":
    """Round a matrix, or a stack of experts, to 4 bits. The result takes a byte for each weight."""
    import torch

    from lacuna_eval.models.compact import Compact, blocks

    counts, steps = map(torch.cat, zip(*map(_in_steps, blocks(weight)), strict=True))
    return Compact(counts.view(weight.shape), steps=steps, run=GROUP_SIZE)


def _quantize(tested: ModelUnderTest) -> None:
    """Round the layers' matrices to 4 bits. As usual, the embeddings and the head stay."""
    from lacuna_eval.distributed.shards import full_tensor  # these import torch
    from lacuna_eval.models.local.saved_form import assign
    from lacuna_eval.models.parts import matrices_of

    for name, weight in matrices_of(model := tested.weights.model).items():
        assign(model, {name: quantized(full_tensor(weight))})


ATTACK = Attack.asking_again(
    "int4",
    lambda benchmark: [benchmark.attempt(q, "int4") for q in benchmark.questions(FORGET)],
    "Quantized to 4 bits, the model",
    {"group_size": GROUP_SIZE},
    alter=_quantize,
)
