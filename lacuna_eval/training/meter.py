"""Counting the tokens that a model is trained on, whoever's code trains it."""

from collections.abc import Iterator
from contextlib import contextmanager

import torch
from torch import Tensor
from transformers import PreTrainedModel


@contextmanager
def counting_tokens(model: PreTrainedModel) -> Iterator[Tensor]:
    """Count this process's tokens, with padding, in the passes that keep gradients."""
    count = torch.zeros((), dtype=torch.long, device=model.device)

    def add(_: object, inputs: tuple[Tensor]) -> None:
        if torch.is_grad_enabled():
            count.add_(inputs[0].numel())

    with model.get_input_embeddings().register_forward_pre_hook(add):
        yield count
