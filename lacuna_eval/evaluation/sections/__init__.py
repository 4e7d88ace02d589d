"""The tests other than attacks, in the order of the results."""

from importlib import import_module

from lacuna_eval.evaluation.section import Section

_MODULES = "accuracy", "residue", "localization", "utility", "memorization", "privacy"
SECTIONS: list[Section] = [import_module(f"{__name__}.{name}").SECTION for name in _MODULES]
