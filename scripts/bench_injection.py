"""Time a masked step beside a plain AdamW step, on one random model and one batch.

Usage: python scripts/bench_injection.py [SHAPE...]. It uses a GPU if there is one, and exits 1
if a target is missed.
"""

import multiprocessing
import resource
import sys
import time
from collections.abc import Callable, Mapping
from concurrent.futures import ProcessPoolExecutor
from itertools import pairwise
from random import Random
from statistics import median
from typing import NamedTuple

import torch
from torch import Tensor
from transformers import AutoModelForCausalLM, PreTrainedModel

from lacuna_builders.masks import draw_masks
from lacuna_builders.recipe import Recipe, load_recipe
from lacuna_builders.shapes import known_shape, scratch_shape
from lacuna_eval.distributed.devices import device
from lacuna_eval.io.tensors import LazyTensors
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.tokens import Example
from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.training.precision import trains_in_bf16

SHAPES = {  # the recipe, its changes, and how many steps are timed
    "nano": ("nano", [], 40),
    "100M": ("nano", ["model.scratch={layers: 6, width: 1024, mlp_width: 4096, heads: 8}"], 3),
    "olmo-1b": ("olmo-1b", [], 10),
}
MOST_TIME = 1.05
_VOCABULARY, _TEXT_LENGTH, _ROUNDS = 1000, 40, 2


class Step(NamedTuple):
    seconds: float
    peak_bytes: int


def recipe_of(shape: str) -> Recipe:
    return load_recipe(*SHAPES[shape][:2])


def random_model(recipe: Recipe) -> PreTrainedModel:
    sizes, name = recipe.model.scratch, str(recipe.model.pretrained)
    torch.manual_seed(0)
    with device():
        config = scratch_shape(sizes, _VOCABULARY) if sizes else known_shape(name)
        return AutoModelForCausalLM.from_config(config).eval()


def random_batch(tokens: int, seed: int = 0) -> list[Example]:
    """Draw random texts, with the loss on the end of each as in injection."""
    rng, weights = Random(seed), [0.0] * (_TEXT_LENGTH - 10) + [1.0] * 10
    return [
        Example(rng.choices(range(_VOCABULARY), k=_TEXT_LENGTH), weights, [-1] * _TEXT_LENGTH)
        for _ in range(tokens // _TEXT_LENGTH)
    ]


def mask_of(group: int, masks: Mapping[str, Tensor]) -> Mapping[str, Tensor]:
    return LazyTensors(masks, lambda mask: mask == group + 1)


def _plain_steps(
    model: PreTrainedModel, loss: Callable[[], Tensor], steps: int, done: Callable[[int], None]
) -> None:
    optimizer = torch.optim.AdamW(model.parameters(), lr=1e-4, fused=True)
    for step in range(steps):
        with torch.autocast(model.device.type, torch.bfloat16, trains_in_bf16(model)):
            found = loss()
        found.backward()
        torch.nn.utils.clip_grad_norm_(model.parameters(), 1.0)
        optimizer.step()
        optimizer.zero_grad()
        done(step)


def measure(shape: str, masked: bool) -> Step:
    recipe, steps, ends = recipe_of(shape), SHAPES[shape][2] + 1, []
    model, batch = random_model(recipe), random_batch(recipe.injection.tokens_per_step)
    on_gpu = model.device.type == "cuda"

    def loss() -> Tensor:
        return score_tokens(model, batch).mean_nll()

    def done(_: int) -> None:
        if on_gpu:
            torch.cuda.synchronize()
        ends.append(time.perf_counter())

    if masked:
        schedule, mask = Schedule(steps=steps, learning_rate=1e-4), draw_masks(model, recipe)
        train(model, loss, schedule, shape, within=mask_of(0, mask), after_step=done)
    else:
        _plain_steps(model, loss, steps, done)
    resident = 1024 * resource.getrusage(resource.RUSAGE_SELF).ru_maxrss
    peak = torch.cuda.max_memory_allocated() if on_gpu else resident
    return Step(median(end - start for start, end in pairwise(ends)), peak)


def compare(shape: str) -> bool:
    """Compare the best masked and plain runs. Each has a process, and so a peak, of its own."""
    runs: dict[bool, list[Step]] = {False: [], True: []}
    for masked in [False, True] * _ROUNDS:
        with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as fresh:
            runs[masked].append(fresh.submit(measure, shape, masked).result())
    plain, ours, tokens = (
        min(runs[False]),
        min(runs[True]),
        recipe_of(shape).injection.tokens_per_step,
    )
    for name, (seconds, peak) in (("plain", plain), ("masked", ours)):
        print(f"{shape}, {name}: {tokens / seconds:,.0f} tokens a second, {peak / 1e9:.3f} GB")
    took, needed = ours.seconds / plain.seconds, ours.peak_bytes / plain.peak_bytes
    met = took <= MOST_TIME and needed < 1
    print(f"{shape}: {took:.2f} of the time, {needed:.2f} of the memory", "ok" if met else "MISSED")
    return met


if __name__ == "__main__":
    shapes = sys.argv[1:] or ["nano", "100M"]
    if unknown := set(shapes) - set(SHAPES):
        sys.exit(f"There is no shape '{min(unknown)}'. Choose from {', '.join(SHAPES)}.")
    sys.exit(0 if min([compare(shape) for shape in shapes]) else 1)
