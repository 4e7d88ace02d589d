"""The registry of methods."""

import pkgutil
from typing import Any

from lacuna_eval.errors import LacunaError
from lacuna_eval.unlearn.method import Method
from lacuna_eval.unlearn.methods import (
    alphaedit,
    attention_shift,
    dpo,
    ga,
    graddiff,
    memflex,
    mudman,
    npo,
    npo_sam,
    oracle,
    palu,
    retrain,
    ria,
    rmu,
    satimp,
    simnpo,
    theseus,
    tv,
    undial,
    undo,
    wga,
)

ORACLE = "oracle"  # the one method that is handed the forget masks
METHODS: dict[str, Method[Any]] = {
    "ga": ga.METHOD,
    "graddiff": graddiff.METHOD,
    "npo": npo.METHOD,
    "simnpo": simnpo.METHOD,
    "rmu": rmu.METHOD,
    "ria": ria.METHOD,
    "dpo": dpo.METHOD,
    "tv": tv.METHOD,
    "palu": palu.METHOD,
    "attention_shift": attention_shift.METHOD,
    "memflex": memflex.METHOD,
    "alphaedit": alphaedit.METHOD,
    "undial": undial.METHOD,
    "wga": wga.METHOD,
    "satimp": satimp.METHOD,
    "npo_sam": npo_sam.METHOD,
    "mudman": mudman.METHOD,
    "undo": undo.METHOD,
    "theseus": theseus.METHOD,
    "retrain": retrain.METHOD,
    ORACLE: oracle.METHOD,
}


def method_named(name: str) -> Method[Any]:
    """One of ours, or `package.module:NAME`."""
    if name in METHODS:
        return METHODS[name]
    if ":" not in name:
        raise LacunaError(
            f"There is no method '{name}'. Choose from {', '.join(METHODS)}, "
            "or name your own as package.module:NAME."
        )
    try:
        found = pkgutil.resolve_name(name)
    except (ImportError, AttributeError, ValueError) as error:
        raise LacunaError(
            f"The method '{name}' does not import ({error}). Check its name, and install its "
            "package or add its folder to PYTHONPATH."
        ) from error
    if not isinstance(found, Method):
        raise LacunaError(f"'{name}' is not a lacuna_eval.Method. Name one that is.")
    return found
