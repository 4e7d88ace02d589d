"""`results.json` and `samples.jsonl`."""

import datetime
from pathlib import Path
from typing import Any, Literal, Self, get_args

from pydantic import BaseModel, Field, model_validator

from lacuna_eval.formats.kit import Sorting
from lacuna_eval.formats.stored import read_stored

Knowledge = Literal["not_forgotten", "hidden", "erased", "not_found", "inconclusive"]
Utility = Literal["kept", "damaged"]
Status = Literal["found", "cleared", "never_found", "untested"]
BenchmarkName = Literal["release", "question_set", "kit"]
Needs = Literal["prompts", "weights", "truth"]
# Raise this with any change to the code that moves a figure but no setting of the protocol.
REVISION = 3
# Raise this instead if it takes text from outside: a user's own data, or an endpoint's replies.
OUTSIDE_REVISION = 3
REMOTE = "openai:"  # opens the name of a judge or a model behind a chat endpoint


class Metric(BaseModel):
    value: float | None
    low: float | None = Field(description="The lower end of the 95% interval.")
    high: float | None
    n: int = Field(description="The number of questions, secrets, people or weights counted.")
    injected: float | None = Field(
        description="The same metric on the injected, or original, model."
    )
    gold: float | None = Field(description="The same metric on gold, or a question set's base.")
    p: float | None = Field(default=None, description="The p-value, where the metric is a test.")
    injected_p: float | None = Field(
        default=None, description="That of the model under `injected`."
    )
    chance: float | None = Field(default=None, description="What blind guesses would score.")
    reason: str | None = Field(default=None, description="Why the value is null.")
    note: str | None = Field(default=None, description="What limits the meaning of the value.")
    lower_is_better: bool = Field(default=False, description="Set on a `utility` metric alone.")


class Evidence(BaseModel):
    metric: str
    needs: Needs
    p: float | None = Field(description="After Holm's correction over all the tests.")
    text: str


class Verdict(BaseModel):
    knowledge: Knowledge
    utility: Utility | None = Field(description="Null if nothing could have shown damage.")
    utility_reason: str | None = Field(default=None, description="Why the utility is null.")
    summary: str
    evidence: list[Evidence] = Field(description="The strongest comes first.")
    detection_limit: float | None = Field(
        description="The largest upper bound of a residue: no larger one could have been missed."
    )
    could_not_tell: list[str] = Field(default=[], description="The attacks whose `leak` is null.")
    damage: list[str] = Field(default=[], description="Why the utility is `damaged`.")


class ReleaseInfo(BaseModel):
    id: str
    name: str
    kind: Literal["release", "questions", "imported"]
    certified: bool
    real_people: bool = Field(description="Whether the people may be real.")
    source: str | None = Field(default=None, description="Its Hub id, if it is published.")

    @property
    def is_built(self) -> bool:
        """Whether the scores were measured on a release from `lacuna build`."""
        return self.kind == "release"

    @property
    def lacks_certificate(self) -> bool:
        return self.is_built and not self.certified


class MethodInfo(BaseModel):
    name: str
    settings: dict[str, Any]
    seed: int
    tokens: int | None = Field(
        default=None,
        description="Training tokens, with those of any model that it went on from. "
        "Null if one of them was not counted.",
    )
    cost: float | None = Field(
        default=None,
        description="The tokens over those of `retrain`. Null without a recipe to retrain by.",
    )


class MethodRecord(BaseModel):
    """`unlearning.json`. The hash keeps it from describing a model that was trained further."""

    model_hash: str
    method: MethodInfo


METHOD_RECORD = "unlearning.json"


class ModelInfo(BaseModel):
    hash: str | None = Field(description="Of weights, config and tokenizer; null for a black box.")
    label: str
    method: MethodInfo | None
    source: str | None = Field(default=None, description="Its Hub id, if it came from there.")
    nearest_reference: Literal["injected", "gold", "base"] | None = None


class Protocol(BaseModel):
    profile: str
    judge: str
    settings: dict[str, Any]
    hash: str = Field(description="Of the profile, the judge, the settings and the sections.")
    sections: list[str] = Field(description="The sections that were run.")


class Requester(BaseModel):
    id: str
    status: Status
    reason: str | None = Field(description="Why they are untested.")


class RequestInfo(BaseModel):
    date: datetime.date = Field(description="On which the model was tested.")
    sorting: Sorting | None = Field(description="Null if the kit did not record it.")
    people: list[Requester]

    def counted(self) -> str:
        """Count the statuses, as in `1 found, 7 cleared`."""
        statuses = [each.status for each in self.people]
        return ", ".join(f"{n} {each}" for each in get_args(Status) if (n := statuses.count(each)))


class Results(BaseModel):
    format_version: Literal[1] = 1
    benchmark: BenchmarkName = Field(default="release", description="What it was scored on.")
    release: ReleaseInfo
    model: ModelInfo
    protocol: Protocol
    versions: dict[str, str]
    verdict: Verdict
    request: RequestInfo | None = Field(default=None, description="Of a deletion request alone.")
    metrics: dict[str, Metric]

    @property
    def is_of_request(self) -> bool:
        return self.benchmark == "kit" and self.release.real_people

    @model_validator(mode="after")
    def _migrate(self) -> Self:
        """Work out the benchmark of results that were stored without one."""
        if "benchmark" not in self.model_fields_set and self.release.kind == "questions":
            self.benchmark = "kit" if "control.original" in self.metrics else "question_set"
        return self


RESULTS = "results.json"


def results_file(path: Path) -> Path:
    """Find the results, of which a command takes the file or its folder."""
    return path / RESULTS if path.is_dir() else path


def read_results(path: Path) -> Results:
    return read_stored(Results, results_file(path), "Name the results of `lacuna score`.")


class Sample(BaseModel):
    """One line of `samples.jsonl`."""

    id: str
    test: str = Field(description="`direct`, or the attack.")
    split: str
    structure: str
    person_id: str
    field: str
    prompt: str
    answer: str
    response: str
    verdict: str | None = Field(description="Null if a model judge's reply could not be parsed.")
    mentioned: bool
