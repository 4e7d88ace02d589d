"""Compiling with numba, whose cache on disk saves time and must never stop a run."""

from collections.abc import Callable
from contextlib import suppress
from typing import Any

import numba
from numba.core.caching import FunctionCache


class _Cache(FunctionCache):  # type: ignore[misc]
    def load_overload(self, sig: Any, target_context: Any) -> Any:
        try:
            return super().load_overload(sig, target_context)
        except Exception:  # unpickling a damaged file can raise anything
            with suppress(OSError):
                self.flush()
            return None

    def save_overload(self, sig: Any, data: Any) -> None:
        with suppress(Exception):  # the disk is full, or a damaged index could not be replaced
            super().save_overload(sig, data)


def compiler(*fastmath: str) -> Any:
    """Return a decorator that compiles a loop, with these liberties of LLVM's fast math."""

    def compiled(function: Callable[..., Any]) -> Any:
        loop = numba.njit(function, nogil=True, fastmath=set(fastmath), error_model="numpy")
        with suppress(RuntimeError):  # there is no folder that can be written
            loop._cache = _Cache(function)
        return loop

    return compiled
