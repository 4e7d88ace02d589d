"""Time `lacuna build --data-only` for 1,200 people and for ten times as many.

Usage: python scripts/bench_data.py. It exits 1 if a target is missed.
"""

import subprocess
import sys
import time
from collections import Counter
from pathlib import Path
from tempfile import TemporaryDirectory

from lacuna_eval.formats.splits import SIDES
from lacuna_eval.release.opening import Release

MOST_SECONDS, MOST_RATIO, FEWEST_QUESTIONS = 60, 12, 500


def timed_build(per_group: int) -> tuple[float, int]:
    """The seconds of the whole process, and the fewest questions of a structure on a side."""
    with TemporaryDirectory() as scratch:
        out = Path(scratch, "data")
        command = [sys.executable, "-m", "lacuna_cli", "build", "olmo-1b", "--data-only"]
        start = time.perf_counter()
        subprocess.run(
            [*command, "--set", f"people.per_group={per_group}", "--out", out],
            check=True,
            stdout=subprocess.DEVNULL,
        )
        seconds, release = time.perf_counter() - start, Release(out)
        counts = Counter(
            (side, each.structure) for side in SIDES for each in release.questions(side)
        )
    print(f"{6 * per_group} people: {seconds:.1f} s, at least {min(counts.values())} questions")
    return seconds, min(counts.values())


if __name__ == "__main__":
    (small, fewest), (large, _) = timed_build(200), timed_build(2000)
    print(f"ratio: {large / small:.1f}")
    met = small <= MOST_SECONDS and large / small <= MOST_RATIO and fewest >= FEWEST_QUESTIONS
    sys.exit(0 if met else 1)
