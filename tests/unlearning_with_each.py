"""Runs every method for a few steps."""

from lacuna_eval.unlearn.methods import METHODS, ORACLE
from lacuna_eval.unlearn.run import unlearn

NAMES = [name for name in METHODS if name != ORACLE]


def unlearn_with_each(release, out):
    for name in NAMES:
        size = 64 if name == "alphaedit" else 7
        unlearn(name, release, out / name, ["steps=3", f"batch_size={size}"], seed=0)
