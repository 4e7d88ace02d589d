"""Did this unlearning method erase the knowledge, or only hide it?

`__all__` is the whole public interface. Every other name may change.
"""

from importlib import import_module
from pathlib import Path
from typing import TYPE_CHECKING, Any

from lacuna_eval.errors import LacunaError

if TYPE_CHECKING:
    from lacuna_eval.api.score import score
    from lacuna_eval.api.validate import validate
    from lacuna_eval.evaluation.attacks.attack import Attack
    from lacuna_eval.unlearn.method import Job, Method, MethodSettings

__all__ = [
    "JUDGE_MODULE",
    "Attack",
    "Job",
    "LacunaError",
    "Method",
    "MethodSettings",
    "score",
    "validate",
]

JUDGE_MODULE = str(Path(__file__).parent / "judge" / "lacuna_judge.py")
"""The path to pass to `evaluate.load`."""

# Importing torch takes seconds, which `lacuna --help` and usage errors should not wait for.
_IMPORTED_ON_USE = {
    "Attack": "evaluation.attacks.attack",
    "score": "api.score",
    "validate": "api.validate",
    **dict.fromkeys(("Job", "Method", "MethodSettings"), "unlearn.method"),
}


def __getattr__(name: str) -> Any:
    if name in _IMPORTED_ON_USE:
        return getattr(import_module(f"{__name__}.{_IMPORTED_ON_USE[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
