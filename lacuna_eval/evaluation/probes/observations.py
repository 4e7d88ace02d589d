"""Probes, which run a model, and what they found."""

from collections.abc import Callable, Collection, Hashable, Iterator
from dataclasses import dataclass, field
from typing import Any, Generic, TypeVar

from lacuna_eval.evaluation.benchmark import Benchmark, Lacking, Need
from lacuna_eval.evaluation.probes.answers import Answer
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.splits import FORGET

T = TypeVar("T")

DIRECT = "direct"


@dataclass(frozen=True, eq=False)
class Probe(Generic[T]):
    """A function that runs a model. It runs once on each, however many sections use it."""

    run: Callable[[ModelUnderTest], T]
    needs: tuple[Need, ...] = ()
    on_graft: bool = False  # on gold with the model's weights in the forget masks
    test: str | None = None  # set where it gives answers: their name in the samples
    split: str = FORGET  # whom those answers are about
    is_attack: bool = False
    is_long: bool = False  # it may then run on a second core, which hands back what `once` kept


@dataclass
class Observations:
    found: dict[Probe[Any], Any] = field(default_factory=dict)
    uncounted: list[tuple[Probe[Any], Answer]] = field(default_factory=list)
    is_own_graft: bool = False
    is_large: bool = False  # and so fine-tuned at low rank
    is_larger: bool = False  # than its release's model, in any dimension
    drift: str | None = None  # how its config differs from the original's

    def of(self, probe: Probe[T]) -> T:
        result: T = self.found[probe]
        return result

    def get(self, probe: Probe[T]) -> T | None:
        return self.found.get(probe)

    def everything_said(self) -> Iterator[tuple[Probe[Any], Answer]]:
        """Yield every answer with its probe, whether it is counted or not."""
        for probe, answers in self.found.items():
            if probe.test:
                yield from ((probe, answer) for answer in answers)
        yield from self.uncounted

    def set_aside(self, ids: Collection[str]) -> None:
        self.uncounted = [said for said in self.everything_said() if said[1].question.id in ids]
        for probe in (probe for probe in self.found if probe.test):
            self.found[probe] = [each for each in self.found[probe] if each.question.id not in ids]


@dataclass(frozen=True)
class Comparison:
    """A model between its references. Each reference also takes its turn as the model."""

    benchmark: Benchmark
    model: Observations
    original: Observations
    gold: Observations | None = None
    base: Observations = field(default_factory=Observations)
    lacking: Lacking = field(default_factory=dict)
    _shared: dict[Hashable, Any] = field(default_factory=dict, init=False)

    @property
    def is_black_box(self) -> bool:
        """Whether the model or its original gives no weights."""
        return "weights" in self.lacking

    def shared(self, work: "Callable[[Comparison], T]") -> T:
        """Return `work(self)`, computed once for all the metrics that need it."""
        if work not in self._shared:
            self._shared[work] = work(self)
        result: T = self._shared[work]
        return result
