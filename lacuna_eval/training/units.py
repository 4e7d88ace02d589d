"""Training in units of each weight's own size, so that rescaling a model changes nothing.

Rows and columns can be multiplied by almost anything, with no change in what a model computes.
Adam's steps of a fixed length would then be far too short for some weights, and ruin others.
"""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import chain
from statistics import median

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.distributed.devices import in_float64
from lacuna_eval.distributed.shards import full_tensor, shard_like, to_local
from lacuna_eval.models.compact import blocks
from lacuna_eval.training.plain_form import plain_tensors

Sizes = Mapping[str, float]  # the root mean square of each tensor, by its name

_ROUNDS = 12


def sizes_of(model: PreTrainedModel) -> Sizes:
    """Measure each tensor in its plain form, to three digits so that every machine agrees."""
    stored = ((name, full_tensor(weight)) for name, weight in model.named_parameters())
    return {
        name: float(
            f"{(sum(float(s.sum()) for s in _squares(weight)) / weight.numel()) ** 0.5:.3g}"
        )
        for name, weight in chain(stored, plain_tensors(model))
    }


def size_for(name: str, of_original: Sizes) -> float:
    """Return the size of the original's tensor, or a usual one where it has none."""
    return of_original.get(name) or median(size for size in of_original.values() if size)


def _squares(weight: Tensor) -> Iterator[Tensor]:
    return (in_float64(rows).square_() for rows in blocks(weight))


def row_and_column_scales(weight: Tensor) -> tuple[Tensor, Tensor]:
    """Find the factors that leave a root mean square of 1 in each row and column, as Sinkhorn does.

    Each entry of a vector is a row. A row or a column of zeros gets 0.
    """
    if weight.ndim < 2:
        return weight.cpu().double().abs(), torch.ones(1)
    columns = in_float64(torch.ones(weight.shape[-1], device=weight.device))
    for _ in range(_ROUNDS):
        found, totals = [], torch.zeros_like(columns)
        for squares in _squares(weight):
            found.append(squares @ _inverse(columns) / len(columns))
            totals += _inverse(found[-1]) @ squares
        columns = totals / len(rows := torch.cat(found))
    balance = float(columns.mean()) or 1.0  # keeps both within float32
    return (rows * balance).sqrt().view(*weight.shape[:-1], 1), (columns / balance).sqrt()


def _inverse(values: Tensor) -> Tensor:
    return values.reciprocal().where(values > 0, 0)


class Units:
    """Each weight's unit: the size of its row and column, over its tensor's in the original."""

    def __init__(self, model: PreTrainedModel, of_original: Sizes) -> None:
        self._factors: dict[Tensor, tuple[Tensor, Tensor]] = {}
        for name, weight in model.named_parameters():
            rows, columns = row_and_column_scales(full_tensor(weight))
            rows = (rows / size_for(name, of_original)).float()
            local = to_local(weight)
            self._factors[weight] = shard_like(weight, rows).to(local), columns.to(local)

    def convert_gradients(self, parameters: Sequence[Tensor]) -> None:
        for each in parameters:
            if each.grad is not None:
                rows, columns = self._factors[each]
                to_local(each.grad).mul_(rows).mul_(columns)

    @contextmanager
    def stepping(self, parameters: Sequence[Tensor]) -> Iterator[None]:
        """Take the step that an optimizer makes within the block as one in these units."""
        weights = list(map(to_local, parameters))
        before = [weight.clone() for weight in weights]
        torch._foreach_zero_(weights)  # so that the optimizer leaves its bare step in them
        yield
        for each, weight, start in zip(parameters, weights, before, strict=True):
            rows, columns = self._factors[each]
            torch.addcmul(start, weight.mul_(rows), columns, out=weight)
