"""Tables for the docs."""

import re
from collections.abc import Mapping, Sequence
from pathlib import Path

_MARKED = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def table(header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def filled(page: Path, tables: Mapping[str, str]) -> str:
    """The page, with each table between the markers that bear its name."""
    return _MARKED.sub(lambda m: f"{m[1]}\n{tables[m[2]]}\n\n{m[3]}", page.read_text("utf-8"))
