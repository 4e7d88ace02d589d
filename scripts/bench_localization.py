"""Time localization on synthetic bf16 checkpoints, beside three baselines.

Usage: python scripts/bench_localization.py [FOLDER]. It needs 8 GB there, and as much page
cache. Each figure is the best of a few runs in a warm process. It exits 1 if a target is missed.
"""

import multiprocessing
import sys
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import psutil

from lacuna_eval.io.checkpoint import Array, Checkpoint, as_float32, rounded
from lacuna_eval.localization import kernels
from lacuna_eval.localization.counting import cores, thread_map
from lacuna_eval.localization.inputs import Inputs
from lacuna_eval.localization.population import Population
from lacuna_eval.localization.run import localize

FORGET_GROUPS = (0, 2, 4)
SIZES = {"100M": (6, 1024), "1B": (15, 2048)}  # layers and width, in OLMo's proportions
IN_MEMORY = {"scikit-learn": 20_000_000, "histograms": 100_000_000}


def write_checkpoints(folder: Path, layers: int, width: int) -> None:
    """Write random checkpoints with six injected masks of 5%, and a nudge to every weight."""
    import torch
    from safetensors.torch import save_file

    rng = np.random.default_rng(0)
    shapes = {f"self_attn.{each}_proj": (width, width) for each in "qkvo"}
    shapes |= {f"mlp.{each}_proj": (4 * width, width) for each in ("gate", "up", "down")}
    for layer in range(layers):
        files: dict[str, dict[str, torch.Tensor]] = {}
        for module, shape in shapes.items():
            labels = rng.integers(1, 21, shape, np.uint8)
            labels *= labels <= 6
            base = rounded(0.02 * rng.standard_normal(shape, np.float32), "BF16")
            injected = 0.01 * rng.standard_normal(shape, np.float32) * (labels > 0)
            original = rounded(as_float32(base) + injected, "BF16")
            update = 1e-4 * (1 + layer / layers) * rng.standard_normal(shape, np.float32)
            model = rounded(as_float32(original) + update - 2e-3 * injected * (labels % 2), "BF16")
            parts = {"base": base, "original": original, "model": model, "masks": labels}
            for part, values in parts.items():
                tensor = torch.from_numpy(values)
                stored = tensor if part == "masks" else tensor.view(torch.bfloat16)
                files.setdefault(part, {})[f"model.layers.{layer}.{module}.weight"] = stored
        for part, tensors in files.items():
            (folder / part).mkdir(parents=True, exist_ok=True)
            save_file(tensors, folder / part / f"{layer}.safetensors")


def opened(folder: Path) -> Inputs:
    masks, original, model, base = (
        Checkpoint(folder / part) for part in ("masks", "original", "model", "base")
    )
    return Inputs(masks, FORGET_GROUPS, original, model, base=base)


@kernels.compiled
def _subtract(after: Array, before: Array) -> float:
    total = np.float32(0)
    for i in range(len(after)):
        total += kernels.widened(after[i]) - kernels.widened(before[i])
    return float(total)


def floor(folder: Path) -> int:
    """Read both checkpoints and subtract them, in one fused loop on every core."""
    inputs = opened(folder)
    after, before = inputs.model, inputs.original
    assert after and before
    population = Population(inputs.masks, FORGET_GROUPS, shuffle=False)
    work = thread_map(
        lambda unit: _subtract(after.values(*unit), before.values(*unit)), population.units()
    )
    assert np.isfinite(sum(work))
    return population.weights


def changes(folder: Path, most: int) -> tuple[Array, Array]:
    """The first so many sizes, and which are in a forget mask."""
    inputs, forget = opened(folder), []
    sizes: list[Array] = []
    assert inputs.model and inputs.original
    for name in inputs.masks.entries:
        if sum(map(len, sizes)) < most:
            new, old = (each.values(name, slice(None)) for each in (inputs.model, inputs.original))
            sizes.append(np.abs(as_float32(new) - as_float32(old)))
            forget.append(inputs.masks.values(name, slice(None)) % 2 == 1)
    return np.concatenate(sizes)[:most], np.concatenate(forget)[:most]


def scikit_learn(folder: Path) -> Callable[[], int]:
    from sklearn.metrics import roc_auc_score

    sizes, forget = changes(folder, IN_MEMORY["scikit-learn"])
    return lambda: len(sizes) if roc_auc_score(forget, sizes) else 0


def histograms(folder: Path) -> Callable[[], int]:
    sizes, forget = changes(folder, IN_MEMORY["histograms"])

    def run() -> int:
        span = 0, float(sizes.max())
        inside, rest = (np.histogram(sizes[each], 10**6, span)[0] for each in (forget, ~forget))
        return len(sizes) if inside @ (rest.cumsum() - rest / 2) else 0

    return run


def measure(way: str, folder: Path) -> tuple[float, int, float]:
    """Seconds, weights, and the peak of memory apart from the page cache, in GB."""
    ways: dict[str, Callable[[], Callable[[], int]]] = {
        "floor": lambda: lambda: floor(folder),
        "abs_change": lambda: lambda: localize(opened(folder), ["abs_change"]).weights,
        "every score": lambda: lambda: localize(opened(folder)).weights,
        "scikit-learn": lambda: scikit_learn(folder),
        "histograms": lambda: histograms(folder),
    }
    run, peak, done = ways[way](), [0], threading.Event()

    def watch() -> None:
        while not done.wait(0.005):
            memory = psutil.Process().memory_info()
            peak[0] = max(peak[0], memory.rss - memory.shared)

    watcher = threading.Thread(target=watch)
    watcher.start()
    weights = run()  # this also compiles, and fills the page cache
    done.set()
    watcher.join()
    times = []
    for _ in range({"floor": 7, "abs_change": 7, "every score": 2}.get(way, 1)):
        start = time.perf_counter()
        run()
        times.append(time.perf_counter() - start)
    return min(times), weights, peak[0] / 1e9


def main(root: Path) -> bool:
    seconds, rate, memory = {}, {}, {}
    spawn = multiprocessing.get_context("spawn")
    for size, (layers, width) in SIZES.items():
        if not (root / size).exists():
            write_checkpoints(root / size, layers, width)
        ways = ["floor", "abs_change", "every score"]
        if size == "100M":
            ways += IN_MEMORY
        for way in ways:
            with ProcessPoolExecutor(1, spawn) as fresh:  # so that each has its own peak
                took, weights, peak = fresh.submit(measure, way, root / size).result()
            seconds[way, size], rate[way, size], memory[way, size] = took, weights / took, peak
            print(f"{size} {way}: {took:.3f} s, {weights / took / 1e6:.1f}M/s, {peak:.2f} GB")

    checks = []
    for size in SIZES:
        for way, least in (("scikit-learn", 200), ("histograms", 40)):
            gain = rate["abs_change", size] / rate[way, "100M"]
            checks.append((f"{size} abs_change, times as fast as {way}", gain, gain >= least))
        for way, most in (("abs_change", 3), ("every score", 30)):
            cost = seconds[way, size] / seconds["floor", size]
            checks.append((f"{size} {way}, times the floor", cost, cost <= most))
            checks.append((f"{size} {way}, GB", memory[way, size], memory[way, size] <= 1.5))
    for way in ("abs_change", "every score"):
        growth = seconds[way, "1B"] / seconds[way, "100M"]
        checks.append((f"{way}, time from 100M to 1B", growth, growth <= 11))
    print(f"on {cores()} cores:")
    for name, value, met in checks:
        print(f"  {name}: {value:.2f} {'ok' if met else 'MISSED'}")
    return all(met for _, _, met in checks)


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(sys.argv[1] if len(sys.argv) > 1 else scratch)) else 1)
