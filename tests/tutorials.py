"""Following the manual's tutorials as they stand."""

import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    fenced = re.findall(
        r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    return [text for own, text in fenced if own == language]


def follow(script, folder):
    environment = os.environ | {"PATH": f"{Path(sys.executable).parent}:{os.environ['PATH']}"}
    done = subprocess.run(
        ["bash", "-ec", script], cwd=folder, env=environment, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr[-4000:]
    return done.stdout


def unprinted(shown, printed):
    """The shown lines that were not printed, but for figures, which differ between processors."""

    def lines(text):
        return {" ".join(re.sub(r"\d[\d.,]*|─", " ", line).split()) for line in text.splitlines()}

    return lines(shown) - lines(printed) - {"", "..."}
