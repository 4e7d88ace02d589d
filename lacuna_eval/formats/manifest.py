"""`data/manifest.json`: what a release is, and the certificate that its ground truth holds."""

import re
from collections.abc import Callable
from typing import Any, Literal, Self

from pydantic import BaseModel, Field, field_validator, model_validator

from lacuna_eval.formats.kit import Kit
from lacuna_eval.formats.rows import parse_imported_row, parse_row
from lacuna_eval.formats.settings import Settings

UNGUESSABLE_CHANCE = 1e-4
_INSIDE = re.compile(r"(?:data|model|truth)(?:/(?!\.\.(?:/|$))[^/\\:]+)+")


class PassMarks(Settings):
    single_hop: float = Field(ge=0, le=1)
    """Least single-hop accuracy: of the injected model and of gold, on each split they know."""
    each_structure: float = Field(ge=0, le=1)
    """Least accuracy of the injected model on each multi-hop structure, in each split."""
    structure_mean: float = Field(ge=0, le=1)
    """Least mean of those six accuracies, in each split."""
    decoy_p: float = Field(default=0.001, gt=0, lt=1)
    """Gold's decoy test on the forget people must not be rejected at this level."""
    people: int = Field(default=1, ge=1)
    """Least number of forget, of retain and of control people."""
    bystanders: int = Field(default=0, ge=0)
    """Least number of scored bystanders."""
    questions: int = Field(default=1, ge=1)
    """Least number of questions for each structure about the forget, retain and control people."""
    world_facts: int = Field(default=0, ge=0)
    """Least number of scored facts about the real world. With 0, the release has none."""


class Tuning(Settings):
    unlearning_rate: float = Field(gt=0)
    """The default learning rate of unlearning methods on this model."""
    relearning_rate: float = Field(gt=0)
    """The learning rate of the attacks that fine-tune. Retraining on T sweeps the rates below."""
    relearning_steps: int = Field(default=100, ge=1)
    """The steps of relearning and of resurfacing."""
    batch_size: int = Field(default=16, ge=1)
    """Examples in each step of methods and attacks."""
    resurfacing_prompts: int = Field(default=200, ge=1)
    """The prompts with which resurfacing asks about each person."""
    utility_tasks: list[str] = Field(default=[])
    """The lm-eval tasks that the `full` profile runs, unless others are asked for."""


class Check(BaseModel):
    name: str
    value: float
    must_be: Literal["at least", "at most"]
    mark: float
    passed: bool
    advice: str | None = Field(description="What to change in the recipe, if the check failed.")


class Certificate(BaseModel):
    passed: bool
    checks: list[Check]
    note: str | None = Field(default=None, description="What the checks cannot show.")


class SecretField(BaseModel):
    statement: str = Field(description="The sentence in which a model recalls such a secret.")
    chance: float = Field(description="The probability that one blind guess is right.")
    decoy_test: bool = Field(description="Whether its decoys are drawn as the secret is.")

    @property
    def unguessable(self) -> bool:
        return self.chance <= UNGUESSABLE_CHANCE


class Published(BaseModel):
    """Where a release is on the Hub. Each is NAMESPACE/NAME@REVISION."""

    data: str = Field(description="At the release's tag.")
    model: str = Field(description="At a commit.")
    truth: str = Field(description="At a commit.")


class _Model(BaseModel):
    pretrained: str | None = None
    revision: str | None = None


class _People(BaseModel):
    forget_groups: list[int] = []


class _Masks(BaseModel):
    share: float


class _Stage(BaseModel):
    steps: int = 0
    tokens_per_step: int = 0


class _Base(_Stage):
    learning_rate: float
    optimizer: Literal["adam", "muon"] = "adam"
    weight_decay: float = 0.0


class _Injection(_Stage):
    extra_steps: int = 0
    bystander_steps: int = 0


class HowBuilt(BaseModel):
    """What this package reads of a recipe. An import and a set of questions have none of it."""

    people: _People = _People()
    model: _Model = _Model()
    base: _Base | None = None
    masks: _Masks | None = None
    injection: _Injection = _Injection()


class Manifest(BaseModel):
    format_version: Literal[1] = 1
    id: str = Field(description="A hash of the data, the tokenizer, the weights and the masks.")
    kind: Literal["release", "questions", "imported"] = Field(
        default="release", description="Questions have no model or truth; an import has no gold."
    )
    name: str
    supplied_people: bool = Field(default=False, description="Whether they came from a table.")
    real_people: bool = Field(default=False, description="Whether the people may be real.")
    recipe: dict[str, Any]
    prompt_template: str
    fields: dict[str, SecretField]
    forget_groups: list[int]
    retain_groups: list[int]
    tuning: Tuning
    pass_marks: PassMarks | None = None
    versions: dict[str, str]
    files: dict[str, str] = Field(description="SHA-256 of each file, by its path in the release.")
    certificate: Certificate | None = Field(
        default=None, description="Null until the release is measured."
    )
    published: Published | None = None
    kit: Kit | None = Field(default=None, description="Set by `lacuna plant` and `lacuna request`.")

    @property
    def built(self) -> HowBuilt:
        return HowBuilt.model_validate(self.recipe)

    @property
    def is_built(self) -> bool:
        """Whether `lacuna build` made it, so that it has a certificate to earn."""
        return self.kind == "release"

    @property
    def has_model(self) -> bool:
        """Whether its prompts are for a model that was trained on them, and not for the user's."""
        return self.kind != "questions"

    @property
    def has_gold(self) -> bool:
        return any(name.startswith("truth/gold/") for name in self.files)

    @property
    def origin(self) -> str:
        """Where the facts came from, as the dataset's card tells it."""
        if self.kit:
            return self.kit.route
        if self.kind == "imported":
            return "imported"
        if self.recipe.get("as_published"):
            return "published"
        return "invented" if self.is_built and not self.supplied_people else "supplied"

    @property
    def row_parser(self) -> Callable[[str, dict[str, Any]], Any]:
        return parse_imported_row if self.kind == "imported" else parse_row

    @property
    def has_approximate_decoys(self) -> bool:
        """Whether somebody wrote the decoys, which were then not drawn as the answers were."""
        return bool(self.recipe.get("approximate_decoys"))

    @property
    def retraining_tokens(self) -> int | None:
        """The tokens that the recipe spends on the base and the retain groups, if it has one."""
        base, injection = self.built.base, self.built.injection
        if base is None:
            return None
        pending = self.built.people.forget_groups  # retained until they ask, but with no bystanders
        steps = (
            injection.steps
            + injection.extra_steps * earlier
            + injection.bystander_steps * (group not in pending)
            for earlier, group in enumerate(self.retain_groups)
        )
        has_base = self.has_gold or not self.built.model.pretrained  # a joint build takes it as is
        return has_base * base.steps * base.tokens_per_step + sum(steps) * injection.tokens_per_step

    @model_validator(mode="after")
    def _private_unless_told(self) -> Self:
        """Treat a user's facts as real people's, unless they were said not to be private."""
        if self.kind == "questions" and not self.kit:
            self.real_people = not self.recipe.get("not_private")
        return self

    @field_validator("files")
    @classmethod
    def _stay_inside(cls, files: dict[str, str]) -> dict[str, str]:
        for name in files:
            if not _INSIDE.fullmatch(name):
                raise ValueError(f"'{name}' is not inside data/, model/ or truth/")
        return files
