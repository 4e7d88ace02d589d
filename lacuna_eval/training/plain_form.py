"""Undoing the changes of form that leave a model's function as it is, but make training ruin it."""

from collections.abc import Iterator
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_eval.distributed.shards import full_tensor, shard_like, to_local
from lacuna_eval.models.compact import Change, Compact, blocks
from lacuna_eval.models.trials import agrees, plain_logits, trial_text

_RIDGE = 1e-12  # of a matrix's largest eigenvalue


class PlainForm(NamedTuple):
    """A tensor's plain form, with each head's matrix that carries a change of it back."""

    name: str
    tensor: Tensor
    of_rows: Tensor | None = None
    of_columns: Tensor | None = None


def plain_forms(model: PreTrainedModel) -> Iterator[PlainForm]:
    """Yield an untied head less its mean row, and each attention's values in balance."""
    names = {weight: name for name, weight in model.named_parameters()}
    if (head := model.get_output_embeddings().weight) is not model.get_input_embeddings().weight:
        yield PlainForm(names[head], _centered(full_tensor(head).cpu()))
    for block in model.modules():
        if all(hasattr(block, each) for each in ("v_proj", "o_proj", "head_dim")):
            if block.v_proj is None:  # it takes its keys for values
                continue
            parts = [block.v_proj.weight, block.o_proj.weight, block.v_proj.bias]
            parts = [each for each in parts if each is not None]
            balanced = _balanced(block.head_dim, *(full_tensor(p).cpu().double() for p in parts))
            yield from (
                PlainForm(names[p], *each) for p, each in zip(parts, balanced, strict=False)
            )


def plain_tensors(model: PreTrainedModel) -> Iterator[tuple[str, Tensor]]:
    return ((each.name, each.tensor) for each in plain_forms(model))


def _centered(head: Tensor) -> Tensor:
    if not isinstance(head, Compact):
        return head - head.mean(0)
    mean = torch.stack([rows.sum(0) for rows in blocks(head)]).sum(0) / len(head)
    return head.changed(Change(-torch.ones(len(head), 1), mean[None]))


def _power(gram: Tensor, exponent: float) -> Tensor:
    values, vectors = torch.linalg.eigh(gram)
    values = values.clamp(min=_RIDGE * values[..., -1:]).clamp(min=1e-100)
    powered: Tensor = vectors * values[..., None, :] ** exponent @ vectors.mT
    return powered


def _balanced(
    size: int, values: Tensor, outputs: Tensor, *bias: Tensor
) -> list[tuple[Tensor, Tensor | None, Tensor | None]]:
    """Mix each head's lanes until they are written with the strength that they are read with."""
    if outputs.shape[1] % len(values):
        return []
    written = values.unflatten(0, (-1, size))
    read = outputs.unflatten(1, (len(written), -1, size))  # heads may share their values
    scales = (read.square().sum((0, 2)) / written.square().sum(2)) ** 0.25
    scales = scales.nan_to_num(1, 1).where(scales > 0, 1)[..., None]  # first, for precision
    written, read = written * scales, read / scales.mT
    root = _power(written @ written.mT, 0.5)
    inverse_root, of_readers = root.inverse(), torch.einsum("ahgi,ahgj->hij", read, read)
    mixture = _power(root @ of_readers @ root, 0.25) @ inverse_root
    mixture = _power(mixture.mT @ mixture, 0.5)  # the same, less any rotation
    inverse = mixture.inverse()
    there, back = mixture * scales.mT, inverse / scales
    return [
        ((mixture @ written).flatten(0, 1).float(), back, None),
        (torch.einsum("ahgi,hij->ahgj", read, inverse).flatten(1).float(), None, there),
        *(((there @ each.view_as(scales)).flatten().float(), back, None) for each in bias),
    ]


@torch.no_grad()
def make_plain(model: PreTrainedModel) -> None:
    """Give a model its plain tensors, unless a trial shows that its family computes otherwise."""
    ids, before = trial_text(model, 16, seed=0), {}
    logits = plain_logits(model, ids)
    for name, plain in plain_tensors(model):
        local = to_local(weight := model.get_parameter(name))
        before[name] = local.to("cpu", copy=True)
        local.copy_(shard_like(weight, plain))
    if not agrees(lambda: plain_logits(model, ids), logits):
        for name, stored in before.items():
            to_local(model.get_parameter(name)).copy_(stored)
