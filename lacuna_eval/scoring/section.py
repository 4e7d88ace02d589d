"""What a test declares. Each is a section of the results."""

from collections.abc import Callable, Mapping
from dataclasses import asdict, dataclass
from typing import Any, Literal, NamedTuple

from lacuna_eval.benchmark import Benchmark, Need
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.results import Metric, Needs
from lacuna_eval.scoring.observations import Comparison, Probe
from lacuna_eval.scoring.under_test import ModelUnderTest
from lacuna_eval.stats.intervals import Estimate, Undefined

Figure = Estimate | Undefined
Figures = dict[str, Figure]


class Statistic(NamedTuple):
    """With a sentence, its p-value enters the verdict, which then fills in the metric's fields."""

    of: Callable[[Comparison], Figure | None]  # None leaves it out of the results
    sentence: str | None = None
    access: Needs = "prompts"  # what somebody needs to find the same
    # Set on a positive control, which shows a test's power on this model: what a low value means.
    control: str | None = None


@dataclass(frozen=True, kw_only=True)
class Section:
    name: str
    metrics: Mapping[str, Statistic]
    probes: tuple[Probe[Any], ...]
    needs: tuple[Need, ...] = ()  # without one, every metric is null and says why
    settings: Callable[[Tuning], Mapping[str, Any]] = lambda _: {}  # these enter the protocol
    profile: Literal["quick", "full"] | None = "full"  # the smallest that has it; None is neither
    probes_of_base: tuple[Probe[Any], ...] = ()
    # Adds to the benchmark before any model is tested. It may load the original to do so.
    prepare: Callable[[Benchmark, Callable[[], ModelUnderTest]], Benchmark] = lambda same, _: same


def beside(figures: Figures, injected: Figures, gold: Figures) -> dict[str, Metric]:
    """A model's figures as they are stored, each with the references' values."""

    def of_references(name: str) -> dict[str, float | None]:
        return {
            "injected": getattr(injected.get(name), "value", None),
            "injected_p": getattr(injected.get(name), "p", None),
            "gold": getattr(gold.get(name), "value", None),
        }

    return {
        name: Metric.model_validate(
            {"value": None, "low": None, "high": None, "n": 0}
            | asdict(figure)
            | of_references(name)
        )
        for name, figure in figures.items()
    }
