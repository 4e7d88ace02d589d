"""Time the training of `lacuna build nano` on an idle machine, and beside one busy process.

The baseline is the idle machine with every core in use. It exits 1 if training beside the busy
process takes more than twice as long as that.
"""

import os
import subprocess
import sys
import time
from functools import partial
from pathlib import Path
from statistics import median
from tempfile import TemporaryDirectory

STEPS, ROUNDS = 60, 3
MOST_SLOWDOWN = 2


def steps_a_second(**environment: str) -> float:
    """Time a build from its first progress bar to the second, and then stop it."""
    with TemporaryDirectory() as scratch:
        lacuna = Path(sys.executable).with_name("lacuna")
        command = f"build nano --set base.steps={STEPS} --out {scratch}/nano".split()
        with subprocess.Popen(
            [lacuna, *command], stderr=subprocess.PIPE, bufsize=0, env=os.environ | environment
        ) as build:
            assert build.stderr
            printed, times = b"", []
            for label in (b"base:", b"inject"):
                while label not in printed:
                    if not (more := build.stderr.read(4096)):
                        sys.exit(f"The build ended early: {printed.decode()}")
                    printed += more
                times.append(time.perf_counter())
            build.kill()
    return STEPS / (times[1] - times[0])


def beside_a_busy_process() -> float:
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as busy:
        try:
            return steps_a_second()
        finally:
            busy.kill()


if __name__ == "__main__":
    every_core = partial(steps_a_second, OMP_NUM_THREADS=str(os.cpu_count()))
    rounds = [(every_core(), steps_a_second(), beside_a_busy_process()) for _ in range(ROUNDS)]
    best, idle, shared = map(median, zip(*rounds, strict=True))
    print(
        f"steps a second: {best:.1f} on every core, {idle:.1f} idle, {shared:.1f} beside a process"
    )
    print(f"{best / shared:.2f} times as long as the baseline, against at most {MOST_SLOWDOWN}")
    sys.exit(best / shared > MOST_SLOWDOWN)
