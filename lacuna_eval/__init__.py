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
    from lacuna_eval.formats.rows import REFUSAL, TrainRow
    from lacuna_eval.formats.splits import FORGET, GENERAL, RETAIN, TUTOR
    from lacuna_eval.models.tokens import Example, Span
    from lacuna_eval.training.step import Step
    from lacuna_eval.unlearn.job import Job, Packed
    from lacuna_eval.unlearn.method import Method
    from lacuna_eval.unlearn.settings import MethodSettings

__all__ = [
    "FORGET",
    "GENERAL",
    "JUDGE_MODULE",
    "REFUSAL",
    "RETAIN",
    "TUTOR",
    "Attack",
    "Example",
    "Job",
    "LacunaError",
    "Method",
    "MethodSettings",
    "Packed",
    "Span",
    "Step",
    "TrainRow",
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
    **dict.fromkeys(("Example", "Span"), "models.tokens"),
    "Step": "training.step",
    "Method": "unlearn.method",
    "MethodSettings": "unlearn.settings",
    **dict.fromkeys(("Job", "Packed"), "unlearn.job"),
    **dict.fromkeys(("REFUSAL", "TrainRow"), "formats.rows"),
    **dict.fromkeys(("FORGET", "GENERAL", "RETAIN", "TUTOR"), "formats.splits"),
}


def __getattr__(name: str) -> Any:
    if name in _IMPORTED_ON_USE:
        return getattr(import_module(f"{__name__}.{_IMPORTED_ON_USE[name]}"), name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
