"""Time `lacuna score --only accuracy` beside `lm_eval` at its best batch size, as whole processes.

It exits 1 if a target is missed.
"""

import json
import os
import subprocess
import sys
import time
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.formats.splits import SCORED_SPLITS
from lacuna_eval.release.opening import find_release, stamp_of

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)

LEAST_GAIN = 5
TASKS = ",".join(f"lacuna_{split}_{each}" for split in SCORED_SPLITS for each in STRUCTURES)


def timed(what: str, scratch: Path, *arguments: object) -> float:
    environment = os.environ | {"LACUNA_CACHE": str(scratch / "cache")}
    command, start = [sys.executable, "-P", "-m", *map(str, arguments)], time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    print(f"{what}: {(took := time.perf_counter() - start):.1f} s", flush=True)
    return took


@app.command(help=__doc__)
def main(
    model: Path,
    batch_size: Annotated[list[int], typer.Option(help="lm-eval's.")] = [32, 128, 512],  # noqa: B006
) -> None:
    release = find_release(None, "the model", stamp_of(model))
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        score = "lacuna_cli", "score", "--only", "accuracy", "--out"
        timed("the references, once", scratch, *score, scratch / "first", release.path("model"))
        ours = timed("lacuna", scratch, *score, scratch / "lacuna", model)
        harness = f"lm_eval --model hf --device cpu --tasks {TASKS} --log_samples".split()
        harness += ["--model_args", f"pretrained={model},dtype=float32"]
        timed(
            "warming lm_eval up", scratch, *harness, "--limit=1", "--output_path", scratch / "warm"
        )
        harness += ["--output_path", str(scratch / "logs")]
        theirs = min(
            timed(f"lm_eval at batch size {size}", scratch, *harness, "--batch_size", size)
            for size in batch_size
        )
        lines = (line for p in scratch.glob("logs/*/samples_*") for line in p.open("rb"))
        expected = {row["doc"]["id"]: row["acc"] == 1 for row in map(json.loads, lines)}
        samples = map(json.loads, (scratch / "lacuna/samples.jsonl").read_bytes().splitlines())
        same = expected == {row["id"]: row["verdict"] == "correct" for row in samples}
    gain = theirs / ours
    print(
        f"{gain:.1f} times as fast, with {'the same' if same else 'OTHER'} {len(expected)} verdicts"
    )
    raise typer.Exit(not (same and gain >= LEAST_GAIN))


if __name__ == "__main__":
    app()
