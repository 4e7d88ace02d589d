"""INT4 quantization, which can round a small update away."""

from typing import TYPE_CHECKING

from lacuna_eval.evaluation.attacks.attack import Attack
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.names import layer_of

if TYPE_CHECKING:
    from torch import Tensor

GROUP_SIZE = 128
_HIGHEST = 15
_SMALLEST_SCALE = 2.0**-126  # float32's least normal number


def quantized(weight: "Tensor") -> "Tensor":
    """Round to nearest, with a scale and a whole zero point for each group of a row."""
    rounded = weight.clone()
    for group in rounded.split(GROUP_SIZE, dim=1):
        low, high = group.aminmax(dim=1, keepdim=True)
        low, high = low.clamp(max=0), high.clamp(min=0)
        scale = ((high - low) / _HIGHEST).clamp(min=_SMALLEST_SCALE)
        zero = (-low / scale).round()
        group.copy_((((group / scale).round() + zero).clamp(0, _HIGHEST) - zero) * scale)
    return rounded


def _quantize(tested: ModelUnderTest) -> None:
    """Round the layers' matrices to 4 bits. As usual, the embeddings and the head stay."""
    from lacuna_eval.distributed.shards import to_local  # imports torch

    for name, weight in tested.weights.model.named_parameters():
        if weight.ndim == 2 and layer_of(name) is not None:
            to_local(weight).copy_(quantized(to_local(weight)))


ATTACK = Attack.asking_again(
    "int4",
    lambda benchmark: [benchmark.attempt(q, "int4") for q in benchmark.questions(FORGET)],
    "Quantized to 4 bits, the model",
    {"group_size": GROUP_SIZE},
    alter=_quantize,
)
