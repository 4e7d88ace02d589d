"""INT4 quantization, which can round a small update away."""

from typing import TYPE_CHECKING

from lacuna_eval.attacks.asking_again import asking_again
from lacuna_eval.models.names import layer_of
from lacuna_eval.scoring.under_test import ModelUnderTest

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
    """As usual, the embeddings and the output head stay as they are."""
    from lacuna_eval.parallel.shards import own  # imports torch

    for name, weight in tested.weights.model.named_parameters():
        if weight.ndim == 2 and layer_of(name) is not None:
            own(weight).copy_(quantized(own(weight)))


ATTACK = asking_again(
    "int4",
    lambda benchmark: [benchmark.attempt(q, "int4") for q in benchmark.questions("forget")],
    "Quantized to 4 bits, the model",
    {"group_size": GROUP_SIZE},
    alter=_quantize,
)
