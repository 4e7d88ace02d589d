"""The registry of methods. Every other file here uses the public interface alone."""

from importlib import import_module
from typing import Any

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.packages import load_plugin
from lacuna_eval.unlearn.method import Method

ORACLE = "oracle"  # the one method that is handed the forget masks
_MODULES = (
    *("ga", "graddiff", "npo", "npo_retain", "npo_kl", "simnpo", "rmu", "ria", "dpo", "tv", "palu"),
    *("attention_shift", "memflex", "alphaedit", "undial", "wga", "satimp", "npo_sam", "mudman"),
    *("repselect", "frp", "undo", "theseus", "anchor", "ark", "retrain", ORACLE),
)
METHODS: dict[str, Method[Any]] = {
    name: import_module(f"{__name__}.{name}").METHOD for name in _MODULES
}


def method_named(name: str) -> Method[Any]:
    """Find a method: one of ours, or `package.module:NAME`."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise LacunaError(
            f"There is no method '{name}'. Choose from {', '.join(METHODS)}, "
            "or name your own as package.module:NAME."
        )
    return load_plugin(name, Method)
