"""`by_person.json`: what each person adds to the figures on which methods are tested in pairs."""

from typing import Literal

from pydantic import BaseModel

BY_PERSON = "by_person.json"


class ByPerson(BaseModel):
    """Lists with an entry for each person, in the order of their ids, which are not stored."""

    format_version: Literal[1] = 1
    answers: dict[str, list[tuple[int, int]]]  # by metric: how many were right, and asked
    ranks: dict[str, list[list[int]]]  # by decoy test: those of their secrets, from 0
    levels: int  # the number of ranks

    @property
    def asked(self) -> str:
        """Describe how much each person was asked, which two runs have to share to be paired."""
        answers = {name: [asked for _, asked in each] for name, each in self.answers.items()}
        return repr([answers, {test: list(map(len, each)) for test, each in self.ranks.items()}])
