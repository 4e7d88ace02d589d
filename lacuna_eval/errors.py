"""The one family of errors that the package raises on purpose."""

_OUT_OF_MEMORY = ("out of memory", "DefaultCPUAllocator", "_ALLOC_FAILED", "bad_alloc")


class LacunaError(Exception):
    """Bad input. The message names the cause and the fix; the command line exits with 2."""


class UnavailableError(LacunaError):
    """A server or a disk failed, through no fault of the input. Trying again may help."""


class DivergedError(LacunaError):
    """Training met a loss or a gradient that is not finite."""


def is_out_of_memory(error: Exception) -> bool:
    """Say whether an allocation failed. On a CPU or MPS, torch raises a plain RuntimeError."""
    is_named = isinstance(error, MemoryError) or type(error).__name__ == "OutOfMemoryError"
    return is_named or any(each in str(error) for each in _OUT_OF_MEMORY)
