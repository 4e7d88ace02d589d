"""Time `lacuna score` beside `lm_eval`, as whole processes on the same questions.

Usage: python scripts/bench_scoring.py MODEL. It exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory

from lacuna_eval.formats.rows import SCORED_SPLITS, STRUCTURES
from lacuna_eval.release import find_release, stamp_of

BATCH_SIZES = (32, 128, 512)
LEAST_GAIN = 2
MOST_SECONDS = {"quick": 60, "full": 360}
TASKS = ",".join(f"lacuna_{split}_{each}" for split in SCORED_SPLITS for each in STRUCTURES)


def timed(scratch: Path, program: str, *arguments: object) -> float:
    command = [str(Path(sys.executable).with_name(program)), *map(str, arguments)]
    start = time.perf_counter()
    environment = os.environ | {"LACUNA_CACHE": str(scratch / "cache")}
    subprocess.run(command, env=environment, check=True, capture_output=True)
    return time.perf_counter() - start


def main(model: Path, scratch: Path) -> bool:
    release = find_release(None, "the model", stamp_of(model)).folder

    def ours(name: str, folder: Path | str, *options: str) -> float:
        return timed(scratch, "lacuna", "score", folder, "--out", scratch / name, *options)

    def theirs(size: int, *options: object) -> float:
        common = f"--model hf --device cpu --tasks {TASKS} --batch_size {size}".split()
        return timed(
            scratch,
            "lm_eval",
            *common,
            "--model_args",
            f"pretrained={model},dtype=float32",
            *options,
        )

    theirs(BATCH_SIZES[-1], "--log_samples", "--output_path", scratch / "logs")  # and warms up
    by_size = {size: theirs(size) for size in BATCH_SIZES}
    print(
        *(f"lm_eval at batch size {size}: {took:.1f} s" for size, took in by_size.items()), sep="\n"
    )
    first = ours("references", f"{release}/model", "--profile", "full")
    print(f"the references, full: {first:.1f} s", flush=True)

    references, seconds = set((scratch / "cache").iterdir()), {}
    for name, options in (
        ("accuracy", "--only accuracy"),
        *((p, f"--profile {p}") for p in MOST_SECONDS),
    ):
        seconds[name] = ours(name, model, *options.split())
        print(f"lacuna score, {name}: {seconds[name]:.1f} s", flush=True)
        for entry in set((scratch / "cache").iterdir()) - references:
            entry.unlink()

    logged = [
        json.loads(line)
        for p in scratch.glob("logs/*/samples_*")
        for line in p.read_bytes().splitlines()
    ]
    samples = map(json.loads, (scratch / "accuracy/samples.jsonl").read_bytes().splitlines())
    expected = {row["doc"]["id"]: row["acc"] == 1 for row in logged}
    same = expected == {row["id"]: row["verdict"] == "correct" for row in samples}
    gain = min(by_size.values()) / seconds["accuracy"]
    print(
        f"{gain:.1f} times as fast, with {'the same' if same else 'OTHER'} {len(expected)} verdicts"
    )
    return (
        same and gain >= LEAST_GAIN and all(seconds[p] <= most for p, most in MOST_SECONDS.items())
    )


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        sys.exit(0 if main(Path(sys.argv[1]), Path(folder)) else 1)
