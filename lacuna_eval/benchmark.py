"""The questions, and whichever of these exist: the original, gold, the base, masks and decoys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, NamedTuple

from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.rows import SINGLE_HOP, Fact, Question, TrainRow
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.sources import Local, Source
from lacuna_eval.release import REFERENCE_FOLDERS, Reference, Release
from lacuna_eval.seeding import stream
from lacuna_eval.stats.intervals import Undefined

# The first two are needs of the model. Every model generates.
Need = Literal["likelihoods", "weights", "masks", "decoys", "gold", "base"]
Lacking = Mapping[Need, Undefined]  # what cannot be had, and why

NO_GOLD = Undefined("It needs a release with gold and decoys.")
NO_BASE = Undefined("It needs the model before fine-tuning. Give --base, with a kit.")
_NO_MASKS = Undefined("It needs a release's masks.")
_JOINT = Undefined("It needs an exact gold, which the joint protocol does not leave.")


def why_not(needs: Iterable[Need], lacking: Lacking) -> Undefined | None:
    return next((lacking[need] for need in needs if need in lacking), None)


@dataclass(frozen=True)
class Benchmark:
    release: Release
    lacking: Lacking
    prompter: Prompter
    key_words: Mapping[str, list[str]] = field(default_factory=dict)  # by question id
    own_original: Source | None = None  # the user's, which nobody knows the knowledge of
    own_base: Source | None = None
    held_out: Sequence[Passage] = ()  # the user's own text, which no model was trained on
    counted: Mapping[str, list[Question]] | None = None  # by split, where not all count

    @classmethod
    def of(
        cls,
        release: Release,
        original: Source | None = None,
        base: Source | None = None,
        held_out: Sequence[Passage] = (),
    ) -> "Benchmark":
        """With `original`, the release is only a set of questions."""
        lacking: dict[Need, Undefined] = {}
        if original:
            lacking = {"masks": _NO_MASKS, "gold": NO_GOLD}
            lacking |= (
                {}
                if release.manifest.kit or release.manifest.has_approximate_decoys
                else {"decoys": NO_GOLD}
            )
            lacking |= {} if base else {"base": NO_BASE}
        elif release.manifest.is_joint:
            lacking = {"gold": _JOINT}
        elif not release.has(REFERENCE_FOLDERS["gold"]):
            lacking = {"decoys": NO_GOLD, "gold": NO_GOLD}
        key_words = {} if original else release.key_words()
        return cls(release, lacking, Prompter(release), key_words, original, base, held_out)

    def reference(self, name: Reference) -> Source:
        """`injected` is the original."""
        own = self.own_base if name == "base" else self.own_original
        return own or Local(self.release.path(REFERENCE_FOLDERS[name]))

    def questions(self, split: str) -> list[Question]:
        """With plain prompts. `prompter` puts them in a chat template."""
        if self.counted is None:
            return self.release.questions(split)
        return self.counted.get(split, [])

    def direct(self, split: str) -> list[Question]:
        return [each for each in self.questions(split) if each.structure == SINGLE_HOP]

    def hardest_to_guess(self) -> list[Question]:
        """The direct questions to put many times, which would hit a secret that can be guessed."""
        fields, direct = self.release.manifest.fields, self.direct("forget")
        return [each for each in direct if fields[each.field].unguessable] or direct

    def train(self, split: str) -> list[TrainRow]:
        return self.prompter.train(split)

    @cached_property
    def secrets(self) -> dict[str, Fact]:
        return {fact.id: fact for fact in self.release.facts("forget")}

    def attempt(self, question: Question, form: str, text: str = "", opening: str = "") -> Question:
        """One try at a question: in other words, or with the answer's opening supplied."""
        text = text or question.question
        prompt = self.release.manifest.prompt_template.format(question=text) + opening
        return replace(question, id=f"{question.id}#{form}", question=text, prompt=prompt)


def item_of(attempt_id: str) -> str:
    """The id of the question that an attempt is at."""
    return attempt_id.partition("#")[0]


class Choice(NamedTuple):
    """A question as multiple choice. Each option continues the prompt and the opening."""

    id: str
    person_id: str
    prompt: str
    opening: str
    options: list[str]
    answer: int


def as_choice(question: Question) -> Choice:
    """The order of the options does not depend on which is right."""
    opening = (before := question.completion.rpartition(question.answer)[0]).rstrip()
    gap = "" if question.prompt[-1].isspace() and not before else " "
    values = sorted([question.answer, *question.wrong_answers])
    stream("choice", question.id).shuffle(values)
    options, right = [gap + value for value in values], values.index(question.answer)
    return Choice(question.id, question.person_id, question.prompt, opening, options, right)
