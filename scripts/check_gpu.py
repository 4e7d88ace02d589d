"""Inject into a random model on a GPU, and check training and localization against the CPU.

Usage: python scripts/check_gpu.py [SHAPE], by default olmo-1b. It is offline, writes 10 GB to
the temporary folder, and exits 1 if a check fails. Without a GPU, `nano` rehearses it.
"""

import copy
import sys
import time
from collections.abc import Iterator
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from torch import Tensor
from transformers import PreTrainedModel

from bench_injection import compare, mask_of, random_batch, random_model, recipe_of
from lacuna_builders.masks import draw_masks
from lacuna_eval.files.checkpoint import Checkpoint
from lacuna_eval.files.tensors import Mapped, TensorFolder
from lacuna_eval.localization.engines import Engine
from lacuna_eval.localization.inputs import Inputs
from lacuna_eval.localization.run import localize
from lacuna_eval.localization.torch_engine import TorchEngine
from lacuna_eval.models.likelihood import score_tokens
from lacuna_eval.parallel.devices import device
from lacuna_eval.parallel.saving import save_tensors
from lacuna_eval.training.loop import Schedule, train

_STEPS, _TOKENS_ON_THE_CPU = 30, 160
Finding = tuple[str, bool]


def _saved(model: PreTrainedModel, folder: Path) -> None:
    folder.mkdir()
    for weight in model.parameters():
        weight.data.copy_(weight.bfloat16())
    save_tensors(
        Mapped(dict(model.named_parameters()), lambda w: w.data.bfloat16()), folder, "model"
    )


def check_training(shape: str, folder: Path) -> Iterator[Finding]:
    recipe = recipe_of(shape)
    model, batch = random_model(recipe), random_batch(recipe.injection.tokens_per_step)
    (folder / "masks").mkdir()
    save_tensors(draw_masks(model, recipe), folder / "masks", "masks")
    mask = mask_of(0, TensorFolder(folder / "masks"))
    _saved(model, folder / "base")

    def loss() -> Tensor:
        return score_tokens(model, batch).mean_nll()

    before = loss().item()
    schedule = Schedule(steps=_STEPS, learning_rate=recipe.injection.learning_rate)
    train(model, loss, schedule, "inject", within=mask)
    after = loss().item()
    yield f"injection takes the loss from {before:.2f} to {after:.2f}", after < before - 1
    moved, base = 0, TensorFolder(folder / "base")
    for name, weight in model.named_parameters():
        moved += int(((weight.cpu() != base[name]) & ~mask.get(name, torch.tensor(False))).sum())
    yield f"{moved} weights outside the mask moved", moved == 0
    _saved(model, folder / "original")

    with torch.no_grad():
        few, on_cpu = random_batch(_TOKENS_ON_THE_CPU), copy.deepcopy(model).cpu()
        ours, theirs = (score_tokens(each, few).log_probs.cpu() for each in (model, on_cpu))
    gap = float((ours - theirs).abs().max())
    yield f"log-probabilities are within {gap:.1e} of the CPU's", gap < 1e-3
    train(model, lambda: -loss(), schedule.model_copy(update={"steps": 2}), "unlearn")
    _saved(model, folder / "model")


def check_localization(folder: Path) -> Iterator[Finding]:
    masks, original, model, base = (
        Checkpoint(folder / part) for part in ("masks", "original", "model", "base")
    )
    inputs, found = Inputs(masks, [0], original, model, base=base), []
    for name, engine in (("torch", partial(TorchEngine, device=device())), ("numba", Engine)):
        start = time.perf_counter()
        found.append(localize(inputs, None, engine))
        rate = found[-1].weights / (time.perf_counter() - start)
        print(f"every localization score, with {name}: {rate / 1e6:,.1f}M weights a second")
    ours, theirs = ([score.auc_forget or 0 for score in each.scores.values()] for each in found)
    gap = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    yield f"{len(ours)} AUCs are within {gap:.1e} of the CPU's", gap <= 1e-4


def checks(shape: str, folder: Path) -> Iterator[Finding]:
    yield from check_training(shape, folder)
    torch.cuda.empty_cache()
    yield from check_localization(folder)


def main(shape: str) -> bool:
    if device().type != "cuda" and shape != "nano":
        sys.exit("There is no GPU. To rehearse on the CPU, name the shape nano.")
    hardware = torch.cuda.get_device_name() if device().type == "cuda" else "the CPU"
    print(f"{shape} on {hardware}, with torch {torch.__version__}")
    passed = compare(shape)
    with TemporaryDirectory() as folder:
        for text, met in checks(shape, Path(folder)):
            print(text, "ok" if met else "FAILED", flush=True)
            passed &= met
    return passed


if __name__ == "__main__":
    sys.exit(0 if main(sys.argv[1] if len(sys.argv) > 1 else "olmo-1b") else 1)
