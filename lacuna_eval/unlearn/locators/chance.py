"""`random`: the locator that knows nothing."""

import torch
from torch import Tensor

from lacuna_eval.stats.seeding import torch_seed
from lacuna_eval.unlearn.locators.search import Search


def locate(search: Search) -> dict[str, Tensor]:
    generator = torch.Generator().manual_seed(torch_seed(search.seed, "random locator"))
    return {name: torch.rand(w.shape, generator=generator) for name, w in search.matrices.items()}
