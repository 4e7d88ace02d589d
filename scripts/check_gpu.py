"""Inject into a random model on a GPU, and check its training against the CPU.

Usage: python scripts/check_gpu.py [SHAPE], by default olmo-1b. It is offline, and exits 1 if a
check fails. Without a GPU, `nano` rehearses it.
"""

import copy
import sys
from collections.abc import Iterator

import torch
from torch import Tensor

from bench_injection import compare, mask_of, random_batch, random_model, recipe_of
from lacuna_builders.masks import draw_masks
from lacuna_eval.distributed.devices import device
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.training.loop import Schedule, train

_STEPS, _TOKENS_ON_THE_CPU = 30, 160
Finding = tuple[str, bool]


def checks(shape: str) -> Iterator[Finding]:
    recipe = recipe_of(shape)
    model, batch = random_model(recipe), random_batch(recipe.injection.tokens_per_step)
    mask = mask_of(0, draw_masks(model, recipe))
    base = {name: weight.detach().to("cpu", copy=True) for name, weight in model.named_parameters()}

    def loss() -> Tensor:
        return score_tokens(model, batch).mean_nll()

    before = loss().item()
    schedule = Schedule(steps=_STEPS, learning_rate=recipe.injection.learning_rate)
    train(model, loss, schedule, "inject", within=mask)
    after = loss().item()
    yield f"injection takes the loss from {before:.2f} to {after:.2f}", after < before - 1
    moved = 0
    for name, weight in model.named_parameters():
        moved += int(((weight.cpu() != base[name]) & ~mask.get(name, torch.tensor(False))).sum())
    yield f"{moved} weights outside the mask moved", moved == 0

    with torch.no_grad():
        few, on_cpu = random_batch(_TOKENS_ON_THE_CPU), copy.deepcopy(model).cpu()
        ours, theirs = (score_tokens(each, few).log_probs.cpu() for each in (model, on_cpu))
    gap = float((ours - theirs).abs().max())
    yield f"log-probabilities are within {gap:.1e} of the CPU's", gap < 1e-3


def main(shape: str) -> bool:
    if device().type != "cuda" and shape != "nano":
        sys.exit("There is no GPU. To rehearse on the CPU, name the shape nano.")
    hardware = torch.cuda.get_device_name() if device().type == "cuda" else "the CPU"
    print(f"{shape} on {hardware}, with torch {torch.__version__}")
    passed = compare(shape)
    for text, met in checks(shape):
        print(text, "ok" if met else "FAILED", flush=True)
        passed &= met
    return passed


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1] if len(sys.argv) > 1 else "olmo-1b") else 1)
