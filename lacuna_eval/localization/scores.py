"""The scores of the LACUNA paper, by which a weight's change may show that it held knowledge."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from lacuna_eval.formats.localization import HEADLINE
from lacuna_eval.localization.kernels import ratio

Need = Literal["model", "original", "base", "twin", "runs", "scores"]
_TINY = 1e-12


@dataclass
class Piece:
    """Some weights of one tensor. Only what the formulas at hand need is filled in."""

    given: Any = None
    original: Any = None
    d: Any = None  # the change that unlearning made
    size: Any = None  # |d|
    spread: float = 1.0
    j: Any = None  # the change that injection made
    c: Any = None  # |d| of the same method on the twin
    twin_spread: float = 1.0
    twin_mean: float = 1.0
    least_quantile: Any = None


class Formula(NamedTuple):
    needs: tuple[Need, ...]
    of: Callable[[Piece], Any]
    signed: bool = True


def _relative_reversal(p: Piece) -> Any:
    injected = abs(p.j)
    return ratio(injected - abs(p.j + p.d), injected)


FORMULAS = {
    "abs_change": Formula(("model",), lambda p: p.size, signed=False),
    "layer_scaled": Formula(("model",), lambda p: p.size / p.spread, signed=False),
    "least_quantile": Formula(("model", "runs"), lambda p: p.least_quantile, signed=False),
    "reversal": Formula(("model", "base"), lambda p: -(p.j * p.d)),
    "relative_reversal": Formula(("model", "base"), _relative_reversal),
    "directed_reversal": Formula(("model", "base"), lambda p: -ratio(p.d, p.j)),
    "contrast": Formula(("model", "twin"), lambda p: p.size - p.c),
    "normalized_contrast": Formula(("model", "twin"), lambda p: ratio(p.size - p.c, p.size + p.c)),
    "layer_contrast": Formula(("model", "twin"), lambda p: p.size / p.spread - p.c / p.twin_spread),
    "ratio_contrast": Formula(("model", "twin"), lambda p: p.size / (p.c + _TINY), signed=False),
    "tensor_contrast": Formula(
        ("model", "twin"), lambda p: p.size / (p.twin_mean + _TINY), signed=False
    ),
    "given": Formula(("scores",), lambda p: p.given),
    "weight_size": Formula(("original",), lambda p: abs(p.original), signed=False),
}
QUANTILE, COMPOSITE, BLIND = "tensor_quantile", "composite", "weight_size"
NEEDS: dict[str, tuple[Need, ...]] = {
    HEADLINE: ("model",),
    QUANTILE: ("model",),
    **{name: formula.needs for name, formula in FORMULAS.items()},
    COMPOSITE: ("model",),
}
# The composite regresses on those of these that the inputs allow.
FEATURES = [
    n for n, formula in FORMULAS.items() if "model" in formula.needs and "runs" not in formula.needs
]
