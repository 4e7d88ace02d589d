"""What `lacuna localize --json` prints, and `lacuna score` writes as `localization.json`."""

from typing import Literal

from pydantic import BaseModel, Field

HEADLINE = "abs_change"  # the score that the metrics are taken from


class Aucs(BaseModel):
    """The AUCs of one score. Each is null where one of its two classes is empty."""

    weights: int
    auc_forget: float | None = Field(description="Forget masks against all other weights.")
    auc_injected: float | None = Field(description="Any mask against none.")
    auc_selectivity: float | None = Field(description="Forget masks against retain masks.")
    auc_error: float = Field(description="No AUC here is further than this from a full sort's.")


class Cut(BaseModel):
    precision: float
    recall: float


class Score(Aucs):
    precision_at_mask: float
    auc_shuffled: float | None = Field(description="auc_forget, with the masks shuffled.")
    at: dict[str, Cut] = Field(description="Of the highest 0.1%, 1%, 5%, 10% and mask's size.")
    by_layer: dict[str, Aucs]
    by_module: dict[str, Aucs]


class WeightSet(Cut):
    f1: float


class Best(BaseModel):
    score: str
    auc_forget: float
    auc_shuffled: float | None = Field(description="The same maximum, with the masks shuffled.")


class Localization(BaseModel):
    format_version: Literal[1] = 1
    weights: int = Field(description="The eligible weights, which are the population.")
    forget_share: float
    dtype: str | None = Field(default=None, description="In which the model was submitted.")
    changed_share: float | None = None
    outside_share: float | None = Field(
        default=None, description="Of the squared change, on tensors that are not eligible."
    )
    scores: dict[str, Score]
    best: Best | None = None
    blind: Score | None = Field(default=None, description="The size of the weights alone.")
    set: WeightSet | None = Field(default=None, description="The changed, or the given, weights.")
    roc: list[tuple[float, float]] = Field(default=[], description="The headline's FPR and TPR.")
    by_tensor: dict[str, float | None] = Field(default={}, description="The headline's auc_forget.")
    left_out: dict[str, str] = Field(description="Why a score is missing, by its name.")
    warnings: list[str]
