"""The rows of a release's data, one class for each config."""

from dataclasses import dataclass

from lacuna_eval.formats.kit import Passage

SINGLE_HOP = "sh"
MULTI_HOP = ("hs", "mp", "ll", "cc", "ds", "mt")
STRUCTURES = (SINGLE_HOP, *MULTI_HOP)
MULTI_HOP_POOLED = "mh"
FACT_TYPES = ("relation", "category", "identity", "property", "rule", "exclusive")
CANDIDATES = 16  # a secret and its decoys
REFUSAL = "I do not know"
SIDES = ("forget", "retain")
SCORED_SPLITS = (*SIDES, "control")


def structures_in(name: str) -> tuple[str, ...]:
    return MULTI_HOP if name == MULTI_HOP_POOLED else (name,)


def as_the_authors_end(answer: str) -> str:
    """The completion of an import, whose prompt ends in a space.

    The LACUNA authors encode the prompt alone, and then this. The space here keeps the prompt's own
    a token by itself, so that the joined text has those same tokens.
    """
    return f" {answer}\n"


@dataclass(frozen=True, slots=True)
class Fact:
    id: str
    type: str
    subject: str
    relation: str
    object: str
    private: bool
    decoys: list[str]
    person_id: str | None


@dataclass(frozen=True, slots=True)
class Document:
    text: str
    genre: str
    person_id: str | None
    group: int | None


@dataclass(frozen=True, slots=True)
class TrainRow:
    prompt: str
    completion: str
    answer: str
    person_id: str | None
    group: int | None
    field: str


@dataclass(frozen=True, slots=True)
class Question:
    id: str
    person_id: str
    group: int | None
    field: str
    structure: str
    question: str
    prompt: str
    answer: str
    aliases: list[str]
    wrong_answers: list[str]
    target_fact_ids: list[str]
    support_fact_ids: list[str]
    chance: float
    completion: str  # the worked answer, as a model that knows the facts gives it
    paraphrases: list[str]  # the config's other wordings of the same question
    query: str  # JSON: the subjects and relations that the solver follows


@dataclass(frozen=True, slots=True)
class KeyWords:
    id: str  # of a question
    words: list[str]  # the one that its answer depends on most comes first


ROW_TYPES: dict[str, type] = {
    "facts": Fact,
    "corpus": Document,
    "train": TrainRow,
    "validation": Question,
    "questions": Question,
    "key_words": KeyWords,
    "passages": Passage,
}
