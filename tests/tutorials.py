"""Following the manual's tutorials as they stand."""

import re
from pathlib import Path

ROOT = Path(__file__).parents[1]


def blocks(page, language):
    fenced = re.findall(
        r"^```(\w*)\n(.*?)^```", (ROOT / page).read_text(), re.DOTALL | re.MULTILINE
    )
    return [text for own, text in fenced if own == language]


def unprinted(shown, printed):
    """The shown lines that were not printed, but for figures, which differ between processors."""

    def lines(text):
        return {" ".join(re.sub(r"\d[\d.,]*|─", " ", line).split()) for line in text.splitlines()}

    return lines(shown) - lines(printed) - {"", "..."}
