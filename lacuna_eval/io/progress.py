"""Progress bars and notices. Both go to standard error, from the main process only."""

import os
import sys
from collections.abc import Iterable
from typing import TypeVar

from tqdm import tqdm

T = TypeVar("T")


def _is_main_process() -> bool:
    return os.environ.get("RANK", "0") == "0"


def bar(items: Iterable[T], label: str, keep: bool = False, total: int | None = None) -> "tqdm[T]":
    """Show progress over `items`. A log file gets a line every half minute, not ten a second."""
    live = sys.stderr.isatty()
    return tqdm(
        items,
        desc=label,
        total=total,
        leave=keep or not live,
        mininterval=0.1 if live else 30,
        maxinterval=30,
        dynamic_ncols=True,
        disable=not _is_main_process(),
    )


def notice(message: str) -> None:
    if _is_main_process():
        tqdm.write(message, file=sys.stderr)
