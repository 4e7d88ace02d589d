"""Time `lacuna score` as whole processes, beside `lm_eval` or beside an earlier commit.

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

from lacuna_eval.formats.results import read_results
from lacuna_eval.formats.rows import SCORED_SPLITS, STRUCTURES
from lacuna_eval.release import OBSERVATIONS, find_release, stamp_of

app = typer.Typer(help=__doc__, add_completion=False, pretty_exceptions_enable=False)

ROOT = Path(__file__).parents[1]
LEAST_GAIN, LEAST_GAIN_IF_PRETRAINED, MOST_OF_EARLIER = 5, 3, 0.5
TASKS = ",".join(f"lacuna_{split}_{each}" for split in SCORED_SPLITS for each in STRUCTURES)


def timed(what: str, scratch: Path, *arguments: object, source: Path = ROOT) -> float:
    """`source` is the checkout whose code runs."""
    folders = os.pathsep.join(str(source / each) for each in ("", "builders", "scripts"))
    environment = os.environ | {"LACUNA_CACHE": str(scratch / "cache"), "PYTHONPATH": folders}
    command, start = [sys.executable, "-P", "-m", *map(str, arguments)], time.perf_counter()
    subprocess.run(command, env=environment, check=True, capture_output=True)
    print(f"{what}: {(took := time.perf_counter() - start):.1f} s", flush=True)
    return took


def scored(name: str, model: Path, scratch: Path, only: str, source: Path = ROOT) -> float:
    """The references are measured first, since a user pays for those only once."""
    release = find_release(None, "the model", stamp_of(model))
    of_references = "accuracy" if release.has(OBSERVATIONS) else only  # this only warms up

    def run(what: str, folder: Path, sections: str) -> float:
        options = "--only", sections, "--out", scratch / what
        return timed(what, scratch, "lacuna_cli", "score", folder, *options, source=source)

    run(f"the references for {name}", release.path("model"), of_references)
    return run(name, model, only)


@app.command()
def accuracy(
    model: Path,
    batch_size: Annotated[list[int], typer.Option(help="lm-eval's.")] = [32, 128, 512],  # noqa: B006
) -> None:
    """Against lm-eval's best batch size, on the same questions."""
    with TemporaryDirectory() as folder:
        scratch = Path(folder)
        ours = scored("lacuna", model, scratch, "accuracy")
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
    gain, release = theirs / ours, find_release(None, "the model", stamp_of(model))
    print(
        f"{gain:.1f} times as fast, with {'the same' if same else 'OTHER'} {len(expected)} verdicts"
    )
    least = LEAST_GAIN_IF_PRETRAINED if release.manifest.built.model.pretrained else LEAST_GAIN
    raise typer.Exit(not (same and gain >= least))


@app.command()
def full(model: Path, commit: str) -> None:
    """The `full` profile, against the code of an earlier commit."""
    with TemporaryDirectory() as folder:
        scratch, earlier = Path(folder), Path(folder, "earlier code")
        subprocess.run(["git", "clone", "--quiet", "--shared", ROOT, earlier], check=True)
        subprocess.run(["git", "-C", earlier, "checkout", "--quiet", commit], check=True)
        (earlier / "cards").rename(earlier / "lacuna_cards")
        share = scored("now", model, scratch, "full") / scored(
            "then", model, scratch, "full", earlier
        )
        now, then = (read_results(scratch / name).verdict.knowledge for name in ("now", "then"))
    print(f"{share:.2f} of the time. The verdict is {now}, and was {then}.")
    raise typer.Exit(not (now == then and share <= MOST_OF_EARLIER))


if __name__ == "__main__":
    app()
