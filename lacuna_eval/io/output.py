"""Output that appears whole or not at all, and never in place of somebody's work."""

import errno
import os
import shutil
import uuid
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from lacuna_eval.errors import LacunaError, UnavailableError


def require_free(folder: Path) -> None:
    """Raise unless `folder` is absent or empty, and can be made."""
    if folder.exists() and (not folder.is_dir() or any(folder.iterdir())):
        raise LacunaError(f"{folder} is occupied. Choose another --out, or move it away.")
    if folder.resolve() == Path.cwd() or folder.is_mount():
        raise LacunaError(f"{folder} cannot be replaced while in use. Name a new folder inside it.")
    nearest = next(parent for parent in folder.resolve().parents if parent.exists())
    if not nearest.is_dir():
        raise LacunaError(
            f"{folder} cannot be made, since {nearest} is a file. Choose another --out."
        )


@contextmanager
def watching_disk(path: Path) -> Iterator[None]:
    """Report a full disk, known by its message since Rust libraries have errors of their own."""
    try:
        yield
    except LacunaError:
        raise
    except Exception as error:
        for cause in map(os.strerror, (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)):
            if cause in str(error):
                raise UnavailableError(
                    f"The disk has no room for {path} ({cause}). Free some space, and run the "
                    "command again."
                ) from None
        raise


def move_into_place(finished: Path, folder: Path) -> None:
    try:
        with suppress(FileNotFoundError):  # Windows renames onto no folder, however empty
            folder.resolve().rmdir()
        finished.rename(folder.resolve())
    except OSError as error:
        raise LacunaError(
            f"{folder} could not be written ({error.strerror}). The output is kept in {finished}."
        ) from error


@contextmanager
def new_folder(folder: Path) -> Iterator[Path]:
    """Yield a scratch folder that becomes `folder` when the block ends without an error."""
    require_free(folder)
    scratch = _scratch_beside(folder.resolve())
    try:
        scratch.mkdir(parents=True)
    except OSError as error:
        raise LacunaError(
            f"{folder} cannot be made: {error.strerror}. Choose another --out."
        ) from None
    try:
        with watching_disk(folder):
            yield scratch
    except BaseException:
        shutil.rmtree(scratch)
        raise
    move_into_place(scratch, folder)


@contextmanager
def new_file(path: Path) -> Iterator[Path]:
    """Like `new_folder`, for one file."""
    if path.exists():
        raise LacunaError(f"{path} is occupied. Choose another --out, or move it away.")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise LacunaError(
            f"{path} cannot be made: {error.strerror}. Choose another --out."
        ) from None
    with replaced_file(path) as scratch:
        yield scratch


def remove_earlier(path: Path, opening: str) -> None:
    """Remove a file if it is earlier output of ours, which is known by its opening."""
    if not path.is_file():
        return
    try:
        with path.open("rb") as file:
            is_ours = opening.encode() in file.read(128)
        if is_ours:
            path.unlink()
    except OSError as error:
        raise LacunaError(f"{path} cannot be replaced: {error.strerror}. Name another.") from None


@contextmanager
def replaced_file(path: Path) -> Iterator[Path]:
    """Yield a scratch path that replaces `path` when the block ends without an error."""
    scratch = _scratch_beside(path)
    try:
        yield scratch
        scratch.replace(path)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: Path, text: str) -> None:
    """Write a text file, or replace it, in one step."""
    with replaced_file(path) as scratch:
        scratch.write_text(text, "utf-8")


def _scratch_beside(path: Path) -> Path:
    return path.with_name(f".{path.name}.{uuid.uuid4().hex[:8]}")
