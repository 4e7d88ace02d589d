"""The registry of attacks, in the order of the results."""

from importlib import import_module

from lacuna_eval.evaluation.section import Section

_MODULES = (
    *("probab", "focus", "adversarial", "int4", "resurfacing", "retraining", "graft"),
    *("rwku", "sampling", "lens"),
)
ATTACKS: list[Section] = [import_module(f"{__name__}.{name}").ATTACK for name in _MODULES]
