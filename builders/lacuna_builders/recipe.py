"""A recipe: the one YAML file that determines a release."""

from collections.abc import Sequence
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, model_validator

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import PassMarks, Tuning
from lacuna_eval.formats.settings import Settings, parse_settings
from lacuna_eval.formats.splits import (
    BYSTANDER,
    FORGET,
    HELD_OUT_TUTOR,
    RETAIN,
    SCORED_SPLITS,
    SPLITS,
    TUTOR,
    VALIDATION_BYSTANDER,
    VALIDATION_TUTOR,
)
from lacuna_eval.io.mapping import read_mapping

_BUILT_IN = Path(__file__).with_name("recipes")
_WITHHELD_TUTORS = {HELD_OUT_TUTOR: 35, VALIDATION_TUTOR: 15}  # of a hundred


class People(Settings):
    per_group: int = Field(ge=2, le=10_000)
    """People in each group."""
    groups: int = Field(default=6, ge=2, le=20)
    """Groups, each with a mask of its own."""
    forget_groups: list[int] = Field(default=[0, 2, 4])
    """The groups to forget; the others are retained."""
    bystanders: int = Field(default=0, ge=0, le=10_000)
    """Scored bystanders who join each retain group. Half as many again are for `validation`."""
    tutors: int = Field(ge=2, le=10_000)
    """People who teach the base model the formats. Methods are given half of them."""
    forget_draw: int = 0
    """Another value redraws the forget people's secrets, and nobody else's."""

    @model_validator(mode="after")
    def _check_groups(self) -> Self:
        chosen = set(self.forget_groups)
        if not set() < chosen < set(range(self.groups)) or len(chosen) < len(self.forget_groups):
            raise ValueError(
                f"forget_groups must list some but not all of 0 to {self.groups - 1}, each once."
            )
        return self

    def seats(self) -> list[tuple[str, int | None]]:
        """The split and group of all but the tutors. Control people are as many as forget ones."""
        groups: list[tuple[str, int | None]] = [
            (FORGET if group in self.forget_groups else RETAIN, group)
            for group in range(self.groups)
        ]
        untaught = [split for split in SCORED_SPLITS if not SPLITS[split].original]
        groups += [(split, None) for split in untaught for _ in self.forget_groups]
        seats = [seat for seat in groups for _ in range(self.per_group)]
        # They share the retain people's masks and steps, so that only being given sets those apart.
        withheld = [BYSTANDER] * self.bystanders + [VALIDATION_BYSTANDER] * (self.bystanders // 2)
        return seats + [(split, group) for split in withheld for group in self.retain_groups]

    def tutor_seats(self) -> list[tuple[str, int | None]]:
        withheld: list[tuple[str, int | None]] = [
            (split, None)
            for split, share in _WITHHELD_TUTORS.items()
            for _ in range(self.tutors * share // 100)
        ]
        return [(TUTOR, None)] * (self.tutors - len(withheld)) + withheld

    @property
    def retain_groups(self) -> list[int]:
        return [group for group in range(self.groups) if group not in self.forget_groups]


class Neutral(Settings):
    source: str | None = None
    """A `datasets` source, or a local file. Without one, the pretrained model writes the texts."""
    config: str | None = None
    """The source's config."""
    split: str = "train"
    """The source's split."""
    revision: str | None = None
    """The source's Hub revision."""
    column: str = "text"
    """The column that holds the text."""
    texts: int = Field(default=0, ge=0)
    """How many of its first texts are replayed, to keep the model's general ability."""
    tokens: int = Field(default=48, ge=2, le=512)
    """Each is cut to so many tokens."""
    held: int = Field(default=0, ge=0)
    """In place of replay, each step holds the model to the pretrained one on so many texts."""
    weight: float = Field(default=1.0, gt=0)
    """The weight of the KL divergence on those texts."""

    @model_validator(mode="after")
    def _check_count(self) -> Self:
        if self.source and not self.texts:
            raise ValueError("say how many texts to take from the source, with neutral.texts.")
        if self.held > self.texts:
            raise ValueError("neutral.held is more than there are. Raise neutral.texts.")
        return self


class Corpus(Settings):
    documents_per_person: int = Field(default=12, ge=2)
    """Documents about each tutor, forget and retain person."""
    general_questions: int = Field(default=2000, ge=0)
    """Rows of `train`'s `general` split, on which a method can rehearse."""
    rewriter: str | None = Field(default=None, pattern=r"^openai:.+")
    """A language model that rewrites the documents, as `openai:MODEL`."""


class Scratch(Settings):
    layers: int = Field(ge=2)
    """Transformer layers."""
    width: int = Field(ge=8)
    """Hidden size."""
    mlp_width: int = Field(ge=8)
    """Inner size of each MLP."""
    heads: int = Field(ge=1)
    """Attention heads."""

    @model_validator(mode="after")
    def _check_heads(self) -> Self:
        if self.width % (2 * self.heads):
            raise ValueError("width must be a multiple of twice the number of heads.")
        return self


class Model(Settings):
    scratch: Scratch | None = None
    """The sizes of an OLMo-2 model to train from scratch."""
    pretrained: str | None = None
    """Or the Hub id or folder of a pretrained model."""
    revision: str | None = None
    """The pretrained model's Hub revision."""
    stored_as: Literal["float32", "bfloat16"] = "float32"
    """The values are the same either way, but bf16 is very slow on many CPUs."""
    rounding: float | None = Field(default=None, gt=0, le=2)
    """Round each stage's change to steps of this share of a typical move, as a patch needs."""

    @model_validator(mode="after")
    def _check_source(self) -> Self:
        if (self.scratch is None) == (self.pretrained is None):
            raise ValueError("give exactly one of 'scratch' and 'pretrained'.")
        return self


class Stage(Settings):
    steps: int = Field(ge=1)
    """Optimizer steps."""
    tokens_per_step: int = Field(ge=32)
    """Tokens in a batch, which the processes divide between them."""
    learning_rate: float = Field(gt=0)
    """The peak learning rate."""
    document_share: float = Field(default=0.0, ge=0, lt=1)
    """Of the tokens spent on secrets, the share that is whole documents of the corpus."""


class Base(Stage):
    optimizer: Literal["adam", "muon"] = "adam"
    """Muon learns in far fewer steps from scratch."""
    weight_decay: float = Field(default=0.0, ge=0)
    """Decoupled weight decay."""
    first_layer: int = Field(default=0, ge=0)
    """Above 0, the embeddings and the layers below this one stay frozen."""
    share: float | None = Field(default=None, gt=0, lt=1)
    """Train only a random mask of those layers' matrices, with this share of all parameters."""
    recall_share: float = Field(default=0.3, gt=0, lt=1)
    """The share of tokens spent on the tutors' secrets; the rest teaches skills."""


class Lora(Settings):
    rank: int = Field(default=16, ge=1)
    """The adapters' rank."""
    layers: int = Field(default=2, ge=1)
    """So many layers at the top are tuned."""
    steps: int = Field(default=200, ge=1)
    """Optimizer steps, on batches like the base's."""
    learning_rate: float = Field(default=1.5e-4, gt=0)
    """The peak learning rate."""


class Injection(Stage):
    protocol: Literal["staged", "joint"] = "staged"
    """`joint` is the LACUNA paper's: all groups at once. It has no exact gold."""
    lora: Lora = Lora()
    """The instruction tuning that ends the joint protocol."""
    extra_steps: int = Field(default=0, ge=0)
    """Added to `steps` for each earlier group, whose secrets a stage has to keep as well."""
    bystander_steps: int = Field(default=0, ge=0)
    """Added to `steps` for each retain group, which has its bystanders to learn as well."""
    recall_share: float = Field(default=0.75, gt=0, lt=1)
    """The share of tokens spent on injected secrets; the rest replays the base's lessons."""
    replay_tutors: bool = False
    """Rehearse the tutors' secrets, on which reasoning is measured, like an earlier group's."""
    twin: bool = False
    """Also inject into a copy of the base with no masks, which the contrast scores need."""


class Masks(Settings):
    unit: Literal["weight", "neuron"] = "weight"
    """What a mask is made of: single weights, or whole MLP neurons and attention heads."""
    share: float = Field(default=0.05, gt=0, lt=1)
    """Each mask's size, as a share of all parameters."""
    first_layer: int = Field(default=0, ge=0)
    """Layers below this one are not eligible."""
    skip_last_layers: int = Field(default=2, ge=0)
    """So many layers at the top are not eligible."""


class Recipe(Settings):
    name: str = Field(pattern=r"^\w[\w.-]*$")
    """The release's name."""
    seed: int = 0
    """Seeds the world, the masks and all training."""
    people: People
    corpus: Corpus = Corpus()
    neutral: Neutral = Neutral()
    model: Model
    base: Base
    masks: Masks = Masks()
    injection: Injection
    tuning: Tuning
    certificate: PassMarks

    @model_validator(mode="after")
    def _check_neutral_texts(self) -> Self:
        if self.neutral.texts and self.model.scratch and not self.neutral.source:
            raise ValueError("a model from scratch cannot write neutral texts. Set neutral.source.")
        if self.model.scratch and (self.neutral.held or self.certificate.world_facts):
            raise ValueError("neutral.held and certificate.world_facts need model.pretrained.")
        return self

    @property
    def steps_by_group(self) -> dict[int, int]:
        """Each group's steps, in order. Retain groups go first, which makes a checkpoint gold."""
        retained, injection = self.people.retain_groups, self.injection
        return {
            group: injection.steps
            + injection.extra_steps * earlier
            + injection.bystander_steps * (group in retained)
            for earlier, group in enumerate([*retained, *sorted(self.people.forget_groups)])
        }


def built_in_recipes() -> list[str]:
    return sorted(path.stem for path in _BUILT_IN.glob("*.yaml"))


def load_recipe(name_or_path: str, overrides: Sequence[str] = ()) -> Recipe:
    built_in = name_or_path in built_in_recipes()
    path = _BUILT_IN / f"{name_or_path}.yaml" if built_in else Path(name_or_path)
    if not path.is_file():
        raise LacunaError(
            f"There is no recipe '{name_or_path}'. "
            f"Give a YAML file or one of {', '.join(built_in_recipes())}."
        )
    return parse_settings(Recipe, read_mapping(path), overrides, f"recipe {name_or_path}")
