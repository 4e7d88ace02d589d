"""Time the README's two commands with nothing cached or compiled, beside those of version 0.1.0.

Run it in a clone, on two idle cores. It exits 1 if the target is missed.
"""

import os
import re
import shlex
import subprocess
import sys
import time
import tomllib
from pathlib import Path
from tempfile import TemporaryDirectory

ROOT, BASELINE = Path(__file__).parents[1], "816f652"
MOST_OF_BASELINE = 60 / 78  # the seconds allowed, on a machine where the baseline takes 78


def seconds(source: Path, scratch: Path) -> float:
    """Run the first commands of a source tree's README, with that tree's packages."""
    (packages := scratch / "packages").mkdir(parents=True)
    settings = tomllib.loads((source / "pyproject.toml").read_text())["tool"]["setuptools"]
    for name, folder in settings["package-dir"].items():
        (packages / name).symlink_to(source / folder)
    subprocess.run([sys.executable, "-m", "compileall", "-q", *packages.glob("*")], check=True)
    folders = {"LACUNA_CACHE": "cache", "NUMBA_CACHE_DIR": "numba", "PYTHONPATH": "packages"}
    environment = os.environ | {name: str(scratch / each) for name, each in folders.items()}
    total = 0.0
    for line in re.findall(r"^lacuna (.+)", (source / "README.md").read_text(), re.MULTILINE)[:2]:
        command, start = [sys.executable, "-P", "-m", "lacuna_cli"], time.perf_counter()
        command += shlex.split(line)
        subprocess.run(command, cwd=scratch, env=environment, check=True, capture_output=True)
        total += (took := time.perf_counter() - start)
        print(f"{took:5.1f} s  lacuna {line}", flush=True)
    return total


if __name__ == "__main__":
    with TemporaryDirectory() as folder:
        (earlier := Path(folder, "source")).mkdir()
        archive = subprocess.check_output(["git", "archive", BASELINE], cwd=ROOT)
        subprocess.run(["tar", "x"], input=archive, cwd=earlier, check=True)
        then, now = seconds(earlier, Path(folder, "then")), seconds(ROOT, Path(folder, "now"))
    print(f"{now:.0f} s against {then:.0f} s: {now / then:.2f}, of at most {MOST_OF_BASELINE:.2f}")
    sys.exit(now / then > MOST_OF_BASELINE)
