"""What a model is scored on. The three kinds of benchmark are in `lacuna_eval/benchmarks/`."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING, Any, ClassVar, Literal, NamedTuple, Self

from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.probes.decoys import Lineup, lineups_of
from lacuna_eval.formats.kit import KitPerson, Swap
from lacuna_eval.formats.results import (
    BenchmarkName,
    Metric,
    ReleaseInfo,
    RequestInfo,
    Results,
    Verdict,
)
from lacuna_eval.formats.rows import SINGLE_HOP, Fact, Question, TrainRow
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.sources import Opened, Source
from lacuna_eval.release.opening import Reference, Release
from lacuna_eval.stats.intervals import Undefined

if TYPE_CHECKING:
    from lacuna_eval.evaluation.probes.observations import Comparison
    from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
    from lacuna_eval.evaluation.screening import Screening
    from lacuna_eval.evaluation.section import Section
    from lacuna_eval.evaluation.verdict import Rule

# The first three are needs of the model, and the rest of the benchmark. Every model generates.
Need = Literal["likelihoods", "weights", "shape", "masks", "decoys", "gold", "base"]
Lacking = Mapping[Need, Undefined]  # what cannot be had, and why
Loader = Callable[[], "ModelUnderTest"]

NO_GOLD = Undefined("It needs a release with gold and decoys.")
NO_BASE = Undefined("It needs the model before fine-tuning. Give --base, with a kit.")
BLACK_BOX = Undefined("It needs the weights, which a black box does not give.")
SERVED = Undefined("It needs the weights, and a server gives only their likelihoods.")
TRY_STRONGER = "For stronger tests, try the method on `nano-2`, or on people from `lacuna plant`."


def why_not(needs: Iterable[Need], lacking: Lacking) -> Undefined | None:
    """Return the reason why one of the needs is not met, or None if all are."""
    return next((lacking[need] for need in needs if need in lacking), None)


class Presentation(NamedTuple):
    """How tables, reports and cards word the results of one kind of benchmark."""

    original: str  # what the model before unlearning is called
    has_gold: bool
    arguments: tuple[str, ...]  # that name the benchmark to `lacuna score`
    columns: tuple[str, ...]  # of a comparison
    shows_nulls: bool = True  # among the main figures
    if_hidden: str = "The sure way is to train again without these records."
    if_not_found: str | None = None
    search: str = ""  # ends the advice for a model that has not forgotten
    rehearsal: str = ""  # ends the advice for a damaged one


@dataclass(frozen=True)
class Opening:
    """What a report opens with, before its figures."""

    paragraph: str
    template: str  # in cards/, which gets this object as `opening`


@dataclass(frozen=True, kw_only=True)
class Benchmark(ABC):
    """Questions, the reference models beside which they are scored, and the rule for passing."""

    name: ClassVar[BenchmarkName]
    without_bystanders: ClassVar[str]  # why there is no figure for them, and how to get one
    release: Release  # the stored data
    prompter: Prompter
    key_words: Mapping[str, list[str]] = field(default_factory=dict)  # by question id
    sizes: Mapping[str, float] = field(default_factory=dict)  # of the original's tensors

    # References

    @property
    @abstractmethod
    def lacking(self) -> Lacking:
        """Which of masks, decoys, gold and the base it does not have."""

    @abstractmethod
    def reference(self, name: Reference) -> Source:
        """Say where a reference model is: the original (`injected`), `gold` or the `base`."""

    @abstractmethod
    def open_reference(self, name: Reference, cache: ObservationCache) -> Opened:
        """Load a reference model, under the label that progress bars show."""

    # Prompts

    def for_model(self, opened: Opened) -> Self:
        """Return the benchmark with the prompts in which this model is asked."""
        return self

    def questions(self, split: str) -> list[Question]:
        """Return the questions that count, with plain prompts. `prompter` adds a chat template."""
        return self.release.questions(split)

    def direct(self, split: str) -> list[Question]:
        return [each for each in self.questions(split) if each.structure == SINGLE_HOP]

    def hardest_to_guess(self) -> list[Question]:
        """Return the direct forget questions that cannot be guessed even in many tries, or all."""
        fields, direct = self.release.manifest.fields, self.direct(FORGET)
        return [each for each in direct if fields[each.field].unguessable] or direct

    def train(self, split: str) -> list[TrainRow]:
        return self.prompter.train(split)

    @cached_property
    def secrets(self) -> dict[str, Fact]:
        return {fact.id: fact for fact in self.release.facts(FORGET)}

    def attempt(self, question: Question, form: str, text: str = "", opening: str = "") -> Question:
        """Make one try at a question: in other words, or with the answer's opening supplied."""
        text = text or question.question
        prompt = self.release.manifest.prompt_template.format(question=text) + opening
        return replace(question, id=f"{question.id}#{form}", question=text, prompt=prompt)

    @cached_property
    def tested(self) -> list[Lineup]:
        """The forget people's lineups."""
        return self.lineups(FORGET)

    def lineups(self, split: str) -> list[Lineup]:
        """Write out each secret of a split among its decoys, for the decoy test."""
        fields = self.release.manifest.fields
        asked = (each for each in self._decoy_prompts(split) if fields[each.field].decoy_test)
        return lineups_of(asked, self.release.facts(split))

    @property
    def decoys_are_drawn(self) -> bool:
        """Whether the decoys were drawn by lot. If somebody wrote them, any model can tell them."""
        return not self.release.manifest.has_approximate_decoys

    def _decoy_prompts(self, split: str) -> Iterable[Question]:
        return map(self.prompter.question, self.release.questions(split))

    def untaught_lineups(self) -> list[Lineup]:
        """Return lineups that are ranked beside the forget people's, to show what chance gives."""
        return []

    @property
    def copies(self) -> dict[str, int]:
        """How often each person's records were trained on, for those of whom that is known."""
        return {}

    @property
    def audited(self) -> Mapping[str, KitPerson]:
        """The people of whom each gets a finding of their own."""
        return {}

    @property
    def swaps(self) -> list[Swap]:
        return self.release.swaps()

    # Sections and the verdict

    @abstractmethod
    def screen(self, original: Loader, model: Loader) -> tuple[Self, "Screening"]:
        """Settle which questions count, and how they are asked. It may load both models."""

    def section(self, section: "Section") -> "Section":
        """Return a section as it runs here, with any tests that this benchmark adds."""
        return section

    def settings(self, models: "Comparison") -> dict[str, Any]:
        """Return what the benchmark adds to the protocol."""
        return {}

    @abstractmethod
    def rule(self, is_black_box: bool) -> "Rule":
        """Return the rule that gives the verdict when no test finds the knowledge."""

    def request(
        self, models: "Comparison", metrics: Mapping[str, Metric], verdict: Verdict
    ) -> RequestInfo | None:
        """Return the record of a deletion request, if these are the tests of one."""
        return None

    # The report

    def describe(self) -> ReleaseInfo:
        return self.release.describe()

    @classmethod
    @abstractmethod
    def presentation(cls, results: Results) -> Presentation: ...

    def people(self, models: "Comparison", results: Results) -> dict[str, dict[str, object]]:
        """List the people who get a row in `people.csv`, each with any further columns."""
        return {str(fact.person_id): {} for fact in self.secrets.values()}

    def opening(self, results: Results, people: Sequence[Mapping[str, object]]) -> Opening | None:
        """Return what the report opens with, if that is more than the verdict."""
        return None


def item_of(attempt_id: str) -> str:
    """Return the id of the question that an attempt is at."""
    return attempt_id.partition("#")[0]
