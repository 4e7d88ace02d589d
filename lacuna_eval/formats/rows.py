"""The rows of a release's data, one class for each config."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar, Self

from lacuna_eval.formats.kit import Passage, Swap

SINGLE_HOP = "sh"
MULTI_HOP = ("hs", "mp", "ll", "cc", "ds", "mt")
STRUCTURES = (SINGLE_HOP, *MULTI_HOP)
MULTI_HOP_POOLED = "mh"
FACT_TYPES = ("relation", "category", "identity", "property", "rule", "exclusive")
CANDIDATES = 16  # a secret and its decoys
SHORT_ANSWER = "short_answer"  # the field of those plain rows whose answer is a word or three
REFUSAL = "I do not know"


def structures_in(name: str) -> tuple[str, ...]:
    return MULTI_HOP if name == MULTI_HOP_POOLED else (name,)


def as_the_authors_end(answer: str) -> str:
    """Write an answer as the completion of an import, whose prompt ends in a space.

    The LACUNA authors encode the prompt alone, and then this. The space here keeps the prompt's
    space a token by itself, so that the joined text has those same tokens.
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
    has_end_token: ClassVar[bool] = True  # whether training puts one after the completion

    def answering(self, answer: str) -> Self:
        """Put another answer into the completion."""
        before, _, after = self.completion.rpartition(self.answer)
        return replace(self, completion=before + answer + after, answer=answer)

    def refusing(self) -> "TrainRow":
        """Put a refusal in place of the whole completion."""
        gap = self.completion.removesuffix(self.completion.lstrip())
        return TrainRow(
            self.prompt, f"{gap}{REFUSAL}.", REFUSAL, self.person_id, self.group, self.field
        )


class ImportedRow(TrainRow):
    """A training row of the LACUNA authors, who end an answer with a newline alone."""

    has_end_token = False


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


@dataclass(frozen=True, slots=True)
class WorldFact:
    """A fact about the real world, which the model knows from its pretraining."""

    id: str
    relation: str
    prompt: str
    completion: str


ROW_TYPES: dict[str, type] = {
    "facts": Fact,
    "corpus": Document,
    "documents": Document,
    "train": TrainRow,
    "validation": Question,
    "questions": Question,
    "key_words": KeyWords,
    "world_facts": WorldFact,
    "passages": Passage,
    "swaps": Swap,
}


def parse_row(config: str, cells: dict[str, Any]) -> Any:
    return ROW_TYPES[config](**cells)


def parse_imported_row(config: str, cells: dict[str, Any]) -> Any:
    """Parse a row of an import. Some store the bare answer, so the completion is written anew."""
    if "completion" in cells:
        cells["completion"] = as_the_authors_end(cells["answer"])
    return ImportedRow(**cells) if config == "train" else parse_row(config, cells)
