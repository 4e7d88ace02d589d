"""Installed packages: their folders, their versions, and the plug-ins that they hold."""

import importlib.util
import pkgutil
from importlib.metadata import version
from pathlib import Path
from typing import TypeVar

from lacuna_eval.errors import LacunaError

T = TypeVar("T")

_LIBRARIES = ("lacuna-eval", "torch", "transformers", "tokenizers", "accelerate", "numpy", "scipy")


def library_versions(*also: str) -> dict[str, str]:
    """Return the version of every library that can move a number."""
    return {name: version(name) for name in (*_LIBRARIES, *also)}


def package_folder(name: str) -> Path:
    """Find where a package lies, without the cost of importing it."""
    spec = importlib.util.find_spec(name)
    if spec is None or spec.origin is None:
        raise ModuleNotFoundError(f"{name} is not installed. Run `make install`.")
    return Path(spec.origin).parent


def load_plugin(name: str, kind: type[T]) -> T:
    """Import the method or attack that a user names as `package.module:NAME`."""
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise LacunaError(
            f"The {kind.__name__.lower()} '{name}' does not import ({error}). Check its name, and "
            "install its package or add its folder to PYTHONPATH."
        ) from error
    if not isinstance(found, kind):
        raise LacunaError(f"'{name}' is not a lacuna_eval.{kind.__name__}. Name one that is.")
    return found
