"""What is tried for each method, and the one rule that chooses among it."""

from collections.abc import Mapping
from itertools import product
from statistics import fmean

from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.unlearn.run import settings_of

Setting = dict[str, float]

SEEDS = (0, 1, 2)  # the first also runs the grid, and the `full` profile
# Two values of two settings each. `rate` multiplies the release's unlearning rate.
METHOD_GRIDS: dict[str, dict[str, tuple[float, float]]] = {
    "ga": {"rate": (0.1, 0.25), "steps": (25, 100)},
    "graddiff": {"rate": (1, 2), "retain_weight": (20, 60)},
    "npo": {"rate": (0.05, 0.25), "beta": (0.1, 0.5)},
    "simnpo": {"rate": (0.5, 2), "retain_weight": (1, 5)},
    "rmu": {"rate": (4, 16), "retain_weight": (3, 20)},
    "ria": {"rate": (1, 3), "retain_weight": (1, 5)},
    "dpo": {"rate": (1, 3), "beta": (0.1, 0.5)},
    "tv": {"rate": (0.25, 1), "scale": (1, 4)},
    "palu": {"rate": (1, 3), "retain_weight": (20, 100)},
    "attention_shift": {"rate": (5, 20), "retain_weight": (3, 20)},
    "memflex": {"rate": (4, 12), "retain_weight": (2, 10)},
    "alphaedit": {"null_share": (0.3, 0.7), "depth": (0.33, 0.67)},
    "oracle": {"rate": (3, 8), "retain_weight": (20, 60)},
}
# The attempts to earn `erased`, by the set of weights that each resets.
RESETS = {"reset_masks": "masks", "reset_located": "gradient"}
RESET_METHOD = "baseline.reset:METHOD"
GRIDS = METHOD_GRIDS | {label: {"rate": (2, 8), "replay_weight": (0, 1)} for label in RESETS}


def settings_to_try(label: str) -> list[Setting]:
    grid = GRIDS[label]
    return [dict(zip(grid, values, strict=True)) for values in product(*grid.values())]


def method_of(label: str) -> str:
    return RESET_METHOD if label in RESETS else label


def shortened(label: str, tuning: Tuning, steps: int) -> Setting:
    """A method's defaults in fewer steps, at a rate that covers the same distance."""
    usual = settings_of(method_of(label), tuning, ())
    rate = usual.learning_rate / tuning.unlearning_rate
    return {"steps": steps, "rate": rate * usual.steps / steps}


def overrides(setting: Setting, tuning: Tuning) -> list[str]:
    return [
        f"learning_rate={value * tuning.unlearning_rate:.12f}"
        if key == "rate"
        else f"{key}={value}"
        for key, value in setting.items()
    ]


def merit(validation: Mapping[str, float]) -> float:
    """Near 0 for a model left alone and for a ruined one, and near 1 at best."""
    kept = fmean(value for name, value in validation.items() if name.startswith("accuracy.retain."))
    return kept - validation["accuracy.forget.sh"]
