"""Observations kept on disk, so that references are measured once and a broken run resumes."""

import json
from collections.abc import Callable
from dataclasses import dataclass, field
from functools import cache, cached_property
from pathlib import Path
from typing import Any, TypeVar

from lacuna_eval.distributed.arithmetic import in_bf16
from lacuna_eval.distributed.devices import device
from lacuna_eval.formats.results import REVISION, read_results
from lacuna_eval.io.cache import cached_on_disk
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.packages import library_versions
from lacuna_eval.release.opening import (
    INJECTED_SCORES,
    OBSERVATIONS,
    REFERENCE_FOLDERS,
    Reference,
    Release,
)

T = TypeVar("T")


@dataclass(frozen=True)
class ObservationCache:
    release: Release
    _in_memory: dict[tuple[str, str], Any] = field(default_factory=dict)
    _names: dict[Reference, str] = field(default_factory=dict)  # the references' hashes

    def once(self, model_hash: str, probe: str, observe: Callable[[], T]) -> T:
        """Return a probe's result, computing it once. Nothing about real people goes to disk."""
        manifest, requests = self.release.manifest, self.release.requests
        probe = f"{probe} after {requests} request(s)" if requests else probe
        if (model_hash, probe) not in self._in_memory:
            key = [manifest.id, manifest.tuning.model_dump(), model_hash, probe, environment()]
            seen = observe() if manifest.real_people else cached_on_disk(key, observe)
            self._in_memory[model_hash, probe] = seen
        found: T = self._in_memory[model_hash, probe]
        return found

    def seen(self, model_hash: str) -> dict[str, Any]:
        return {probe: each for (who, probe), each in self._in_memory.items() if who == model_hash}

    def adopt_published(self, reference: Reference, model_hash: str) -> None:
        """Take a reference's results from a published release, so that nobody has to run it."""
        self._names[reference] = model_hash
        self.adopt(model_hash, self.published.get(reference, {}))

    def adopt(self, model_hash: str, seen: dict[str, Any]) -> None:
        for probe, each in seen.items():
            self._in_memory.setdefault((model_hash, probe), each)

    @cached_property
    def published(self) -> dict[str, Any]:
        """The references' stored results, if they are of this revision and of these settings."""
        if in_bf16() or not self.release.has(OBSERVATIONS):
            return {}
        stored: dict[str, Any] = json.loads(self.release.path(OBSERVATIONS).read_bytes())
        then = read_results(self.release.path(INJECTED_SCORES)).protocol.settings
        now = self.release.manifest.tuning.model_dump(exclude={"unlearning_rate", "utility_tasks"})
        return stored if stored["revision"] == REVISION and now.items() <= then.items() else {}

    def to_publish(self) -> bytes:
        seen = {name: self.seen(self._names.get(name, "")) for name in REFERENCE_FOLDERS}
        return json.dumps({"revision": REVISION, **seen}, sort_keys=True).encode()


def environment() -> list[object]:
    """Describe the code, libraries and hardware, on all of which a cached result depends."""
    import torch

    return [_software(), device().type, torch.backends.cpu.get_cpu_capability(), in_bf16()]


@cache
def _software() -> list[object]:
    package = Path(__file__).parents[2]
    # Work on a method leaves what any model does under scoring as it was.
    sources = sorted(set(package.rglob("*.py")) - set(package.glob("unlearn/**/*.py")))
    return [[hash_file(source) for source in sources], library_versions()]
