"""The one family of errors that the package raises on purpose."""


class LacunaError(Exception):
    """Bad input. The message names the cause and the fix; the command line exits with 2."""


class UnavailableError(LacunaError):
    """A server or a disk failed, through no fault of the input. Trying again may help."""


class DivergedError(LacunaError):
    """Training met a loss or a gradient that is not finite."""
