"""Runs methods for a few steps."""

from pathlib import Path

from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.run import unlearn


def unlearn_with_each(release, out, *names):
    for name in names:
        size = 64 if name == "alphaedit" else 7
        unlearn(name, Release(release), Path(out, name), ["steps=3", f"batch_size={size}"], seed=0)
