"""A model on its way to a known truth."""

from collections.abc import Callable
from dataclasses import dataclass

import torch
from torch import Tensor

from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.seeding import torch_seed


@dataclass(frozen=True)
class Subject:
    name: str  # seeds all that is random in its making
    release: Release
    loaded: LoadedModel
    other: Callable[[str], LoadedModel]  # a reference, or another known model

    @torch.no_grad()
    def change(self, changed: Callable[[str, Tensor], Tensor]) -> None:
        for name, weight in self.loaded.model.named_parameters():
            weight.copy_(changed(name, weight))

    def generator(self) -> torch.Generator:
        return torch.Generator().manual_seed(torch_seed(self.name))
