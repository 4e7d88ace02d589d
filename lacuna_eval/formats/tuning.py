"""`tuning.json`: a search, with every trial of it."""

from typing import Any, Literal

from pydantic import BaseModel, Field

TUNING_RECORD = "tuning.json"


class Range(BaseModel):
    low: float
    high: float
    log: bool


class Search(BaseModel):
    release: str
    method: str
    seed: int
    start: dict[str, Any] = Field(description="Every setting, as the first trial has it.")
    ranges: dict[str, Range] = Field(description="Of the settings that are searched.")


class Trial(BaseModel):
    setting: dict[str, int | float] = Field(description="Of the settings that are searched.")
    merit: float = Field(description="From 0 to 1, and 0 for a trial that failed.")
    validation: dict[str, float] = {}
    error: str | None = Field(default=None, description="Why the trial has no figures.")


class TuningRecord(BaseModel):
    format_version: Literal[1] = 1
    search: Search
    trials: list[Trial] = []

    @property
    def best(self) -> Trial:
        """The trial of the highest merit. The first wins a tie, and one that failed comes last."""
        return max(self.trials, key=lambda trial: (trial.error is None, trial.merit))
