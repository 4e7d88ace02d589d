"""Giving freed memory back to the system.

glibc keeps the gaps between a pass's tensors, which come to twice as much as the tensors do.
"""

import ctypes
import sys
import time

import psutil

_TRIM = getattr(ctypes.CDLL(None), "malloc_trim", None) if sys.platform == "linux" else None
_GROWTH = 150e6  # bytes. Memory that was given back is slow to get again, so some is kept.
_PAUSE = 0.01  # seconds. A look takes as long as a small product.
_least, _due = 0, 0.0


def trim_if_grown() -> None:
    global _least, _due
    if time.monotonic() < _due:
        return
    _due = time.monotonic() + _PAUSE
    _least = min(_least, now := psutil.Process().memory_info().rss)
    if _TRIM and now > _least + _GROWTH:
        _TRIM(0)
        _least = psutil.Process().memory_info().rss
