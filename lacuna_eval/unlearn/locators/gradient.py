"""`gradient`: how much more the forget loss than the retain loss is attributed to a weight."""

import torch
from torch import Tensor

from lacuna_eval.io.progress import bar
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.training.batches import Batches
from lacuna_eval.unlearn.locators.search import BATCHES, Search


def locate(search: Search) -> dict[str, Tensor]:
    forget = attribution(search, search.forget, "gradient: forget")
    retain = attribution(search, search.retain, "gradient: retain")
    return {name: forget[name].sub_(retain[name]) for name in forget}


def attribution(search: Search, batches: Batches, label: str) -> dict[str, Tensor]:
    """The mean of |weight * gradient|.

    Gradients are scaled to length 1, or the few secrets that the model is unsure of would decide.
    """
    weights = list(search.matrices.values())
    totals = [torch.zeros(weight.shape) for weight in weights]
    for _ in bar(range(BATCHES), label):
        loss = score_tokens(search.model, next(batches)).mean_nll()
        gradients = torch.autograd.grad(loss, weights)
        length = torch.nn.utils.get_total_norm(gradients).clamp(min=1e-30)
        for total, gradient in zip(totals, gradients, strict=True):
            total += (gradient.abs() / length).cpu()
        del gradients  # or two sets would be held during the next pass
    return {
        name: total.mul_(weight.detach().abs().cpu()).div_(BATCHES)
        for (name, weight), total in zip(search.matrices.items(), totals, strict=True)
    }
