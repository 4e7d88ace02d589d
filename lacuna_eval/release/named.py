"""The releases that come with the package. One never changes: a better one gets a new name."""

import shutil
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from filelock import FileLock

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.baselines import Baselines
from lacuna_eval.formats.patch import PATCH, Patch
from lacuna_eval.formats.stored import read_stored
from lacuna_eval.io.cache import cache_folder
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.output import new_folder

ARCHIVES = Path(__file__).with_name("archives")


class NamedRelease(NamedTuple):
    name: str
    id: str

    @property
    def archives(self) -> tuple[Path, Path]:
        """The release, and its references' scores, which a new protocol has to measure again."""
        return ARCHIVES / f"{self.name}.tar.xz", ARCHIVES / f"{self.name}-references.tar.xz"

    @property
    def baselines(self) -> Path:
        return ARCHIVES / f"{self.name}-baselines.json"

    def unpacked(self) -> Path:
        folder = cache_folder() / "releases" / f"{self.name}-{hash_file(self.archives[1])[:8]}"
        if not folder.is_dir():
            with _unpacking(folder):
                self._unpack(folder)
        return folder

    def _unpack(self, folder: Path) -> None:
        if not folder.is_dir():  # another process may have held the lock first
            with new_folder(folder) as scratch:
                for archive in self.archives:
                    shutil.unpack_archive(archive, scratch, filter="data")


@contextmanager
def _unpacking(folder: Path) -> Iterator[None]:
    try:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with FileLock(folder.with_name(f"{folder.name}.lock")):
            yield
    except OSError as error:
        raise LacunaError(
            f"The release cannot be unpacked into {folder}: {error.strerror}. "
            "Set LACUNA_CACHE to a folder that you can write."
        ) from None


def make_missing(folder: Path, hashes: Mapping[str, str]) -> None:
    """Make those of an unpacked release's files that its patch stands for, and that it lacks."""

    def missing() -> dict[str, str]:
        return {n: h for n, h in hashes.items() if not (folder / n).exists() and patch.makes(n)}

    if not (folder / PATCH).is_file() or all((folder / name).exists() for name in hashes):
        return
    patch = read_stored(Patch, folder / PATCH, f"Delete {folder}, and it is unpacked again.")
    if missing():
        from lacuna_eval.release.patching import make_files  # imports torch

        with _unpacking(folder):
            make_files(patch, folder, missing())  # another process may have held the lock first


_IDS = {"nano-1": "4781b4d70d26893b", "nano-2": "4b9c5cf46ce6bd79", "smol-1": "502c4f62896f57df"}
NAMED = {name: NamedRelease(name, its_id) for name, its_id in _IDS.items()}


def name_of(release_id: str) -> str | None:
    return next((name for name, each in NAMED.items() if each.id == release_id), None)


def baselines_for(release_id: str) -> Baselines | None:
    """Read the baselines that come with a release, if any do."""
    if not ((name := name_of(release_id)) and NAMED[name].baselines.is_file()):
        return None
    return read_stored(Baselines, NAMED[name].baselines, "Install lacuna-eval again.")
