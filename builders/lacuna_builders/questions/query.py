"""What a question asks, in a form that the solver can follow."""

import json
from dataclasses import dataclass, field


@dataclass(frozen=True)
class Query:
    """A question to solve: where `relations` lead from a subject, or what two share in them."""

    subjects: list[str]
    relations: list[str]
    candidates: list[str] = field(default_factory=list)  # the open options that the wording lists
    excluded: list[str] = field(default_factory=list)
    premises: list[list[str]] = field(default_factory=list)  # rules that the wording states

    def to_json(self) -> str:
        return json.dumps({key: value for key, value in vars(self).items() if value})

    @classmethod
    def from_json(cls, text: str) -> "Query":
        return cls(**json.loads(text))
