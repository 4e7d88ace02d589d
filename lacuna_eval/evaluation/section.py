"""What a test declares. Each is a section of the results."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass, replace
from typing import Any, Literal, NamedTuple, Self

from lacuna_eval.evaluation.benchmark import Benchmark, Need, why_not
from lacuna_eval.evaluation.probes.observations import Comparison, Probe
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.results import Metric, Needs
from lacuna_eval.stats.intervals import Estimate, Undefined

Figure = Estimate | Undefined
Figures = dict[str, Figure]


class Statistic(NamedTuple):
    """One metric of a section: how it is worked out, and what the verdict makes of it."""

    of: Callable[[Comparison], Figure | None]  # None leaves it out of the results
    # With this, its p-value enters the verdict, which fills the metric's fields into it.
    sentence: str | None = None
    access: Needs = "prompts"  # what somebody needs to find the same
    # Set on a positive control, which shows a test's power on this model: what a low value means.
    control: str | None = None
    needs: tuple[Need, ...] = ()  # beyond those of its section


@dataclass(frozen=True, kw_only=True)
class Section:
    """One test: the probes that run a model, and the metrics of what they found."""

    name: str
    metrics: Mapping[str, Statistic]
    probes: tuple[Probe[Any], ...]
    needs: tuple[Need, ...] = ()  # without one, every metric is null and says why
    settings: Callable[[Tuning], Mapping[str, Any]] = lambda _: {}  # these enter the protocol
    profile: Literal["quick", "full"] | None = "full"  # the smallest that has it; None is neither
    probes_of_base: tuple[Probe[Any], ...] = ()
    # Adds to the benchmark before any model is tested. It may load the original to do so.
    prepare: Callable[[Benchmark, Callable[[], ModelUnderTest]], Benchmark] = lambda same, _: same
    plugin: str | None = None  # `package.module:NAME`, if it is the user's

    def extended(self, probes: Sequence[Probe[Any]], metrics: Mapping[str, Statistic]) -> Self:
        return replace(self, probes=(*self.probes, *probes), metrics={**self.metrics, **metrics})


def figures_of(sections: Iterable[Section], models: Comparison) -> Figures:
    """Work out every metric of some sections. This runs no model."""
    every = {
        name: why_not((*section.needs, *statistic.needs), models.lacking) or statistic.of(models)
        for section in sections
        for name, statistic in section.metrics.items()
    }
    return {name: figure for name, figure in every.items() if figure}


def as_metrics(figures: Figures, injected: Figures, gold: Figures) -> dict[str, Metric]:
    """Turn a model's figures into stored metrics, each with the references' values."""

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
