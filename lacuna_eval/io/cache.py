"""JSON values kept on disk, so that nothing slow or costly is done twice."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from lacuna_eval.distributed.processes import on_main, world
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.io.output import write_text

T = TypeVar("T")


def cache_folder() -> Path:
    return Path(os.environ.get("LACUNA_CACHE") or user_cache_path("lacuna-eval")).resolve()


def cached_on_disk(key: object, compute: Callable[[], T]) -> T:
    """Return the stored result for `key`, or compute it. The key must hold all that decides it."""
    folder = cache_folder()
    path = folder / f"{hash_json(key)}.json"
    # One process decides, since all have to compute together or none.
    if stored := on_main(lambda: _read(path)):
        found: T = stored[0]
        return found
    computed = compute()
    if world.rank == 0:
        with suppress(OSError):  # a read-only cache costs time, never a result
            folder.mkdir(parents=True, exist_ok=True)
            write_text(path, json.dumps(computed))
    return computed


def _read(path: Path) -> list[Any]:
    try:
        return [json.loads(path.read_bytes())]
    except (OSError, ValueError):
        return []
