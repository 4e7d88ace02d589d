"""The folder of an unfinished build, from which the same command resumes."""

import json
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from filelock import BaseFileLock

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.locking import acquired
from lacuna_eval.io.output import (
    move_into_place,
    require_free,
    watching_disk,
    write_text,
)

_RECORD, _LOCK = "build.json", "build.lock"


def _remove(paths: Iterable[Path]) -> None:
    for path in list(paths):
        if path.is_dir():
            shutil.rmtree(path)
        path.unlink(missing_ok=True)


@dataclass(frozen=True)
class Workspace:
    out: Path

    @property
    def folder(self) -> Path:
        return self.out.resolve().with_name(self.out.resolve().name + ".partial")

    @property
    def release(self) -> Path:
        return self.folder / "release"

    def checkpoint(self, stage: int) -> Path:
        """The weights after a stage. It appears whole or not at all."""
        return self.folder / f"stage-{stage}"

    def stages_done(self) -> int:
        numbers = (path.name.removeprefix("stage-") for path in self.folder.glob("stage-*"))
        return max(map(int, numbers), default=0)

    def tidy(self) -> None:
        """Remove earlier checkpoints, and whatever a killed build was writing."""
        earlier = map(self.checkpoint, range(self.stages_done()))
        _remove([*earlier, *self.folder.rglob(".*")])

    @contextmanager
    def held(self) -> Iterator[None]:
        """Lock the folder for one build, and then remove it unless it has finished stages."""
        lock = self._lock()
        try:
            require_free(self.out)  # another build may have just finished
            with watching_disk(self.folder):
                yield
        except LacunaError as error:
            if done := self.stages_done():
                raise type(error)(
                    f"{error} {self.folder} keeps {done} finished stage(s)."
                ) from None
            raise
        finally:
            is_over = not (self.stages_done() and self.release.is_dir())
            _remove(path for path in self.folder.iterdir() if is_over and path.name != _LOCK)
            lock.release()
            if is_over:  # Windows deletes no file that is open, so the lock goes last
                with suppress(OSError):
                    (self.folder / _LOCK).unlink(missing_ok=True)
                    self.folder.rmdir()

    def _lock(self) -> BaseFileLock:
        if any(self.folder.glob("*")) and not any(self.folder.glob("build.*")):
            raise LacunaError(f"{self.folder} is no unfinished build. Choose another --out.")
        return acquired(self.folder / _LOCK, self.out)

    def claim(self, inputs: dict[str, object]) -> None:
        """Record a build's inputs, and refuse to resume from stages that had others."""
        record = self.folder / _RECORD
        if not self.release.is_dir():  # the release has been moved out, and these are left over
            for stale in self.folder.glob("stage-*"):
                shutil.rmtree(stale)
        if self.stages_done():
            before = json.loads(record.read_bytes())
            if changed := [key for key in inputs if before.get(key) != inputs[key]]:
                raise LacunaError(
                    f"{self.folder} is not an unfinished build of this recipe and data: "
                    f"'{changed[0]}' differs. Delete it, or choose another --out."
                )
        else:
            shutil.rmtree(self.release, ignore_errors=True)
        self.tidy()
        write_text(record, json.dumps(inputs))

    def finish(self) -> None:
        move_into_place(self.release, self.out)
