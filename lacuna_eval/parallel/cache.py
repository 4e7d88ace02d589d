"""JSON values kept on disk, so that nothing slow or costly is done twice."""

import json
import os
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from platformdirs import user_cache_path

from lacuna_eval.files.hashing import hash_json
from lacuna_eval.files.output import replaced_file
from lacuna_eval.parallel.processes import on_main, team

T = TypeVar("T")


def cache_folder() -> Path:
    return Path(os.environ.get("LACUNA_CACHE") or user_cache_path("lacuna-eval")).resolve()


def remembered(key: object, compute: Callable[[], T]) -> T:
    """The stored result for `key`, or a fresh one. The key must hold all that decides it."""
    folder = cache_folder()
    path = folder / f"{hash_json(key)}.json"
    # One process decides, since all have to compute together or none.
    if stored := on_main(lambda: _read(path)):
        found: T = stored[0]
        return found
    computed = compute()
    if team.rank == 0:
        with suppress(OSError):  # a read-only cache costs time, never a result
            folder.mkdir(parents=True, exist_ok=True)
            with replaced_file(path) as scratch:
                scratch.write_text(json.dumps(computed), encoding="utf-8")
    return computed


def _read(path: Path) -> list[Any]:
    try:
        return [json.loads(path.read_bytes())]
    except (OSError, ValueError):
        return []
