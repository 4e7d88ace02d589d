"""One command at a time on work that resumes."""

from pathlib import Path

from filelock import BaseFileLock, FileLock, Timeout

from lacuna_eval.errors import LacunaError


def acquired(path: Path, out: Path) -> BaseFileLock:
    """Lock `out`, for the caller to release. The system releases the lock of a dead process."""
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        (lock := FileLock(path)).acquire(blocking=False)
    except Timeout:
        raise LacunaError(f"Another command is writing {out}. Wait for it.") from None
    except OSError as error:
        raise LacunaError(
            f"{path.parent} cannot be made: {error.strerror}. Choose another --out."
        ) from None
    return lock
