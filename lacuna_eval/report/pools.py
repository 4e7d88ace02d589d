"""The runs of one label, pooled as seeds."""

from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from statistics import fmean, stdev

from lacuna_eval.formats.baselines import Run
from lacuna_eval.formats.results import Results
from lacuna_eval.stats.paired import over_seeds


@dataclass(frozen=True)
class Pool:
    label: str
    seeds: Sequence[Run] = ()  # none for a reference
    is_baseline: bool = False
    of_reference: Mapping[str, float | None] = field(default_factory=dict)  # by metric

    @property
    def knowledge(self) -> str:
        return _tally([run.knowledge for run in self.seeds])

    @property
    def utility(self) -> str:
        return _tally([run.utility or "not measured" for run in self.seeds])

    @property
    def name(self) -> str:
        """The label, with what tells it from a user's of the same spelling."""
        kind = " (baseline)" if self.is_baseline else "" if self.seeds else " (reference)"
        return self.label + kind

    def values(self, name: str) -> list[float]:
        """List a figure for each run, or none if one lacks it, since the rest would flatter."""
        values = [run.metrics.get(name) for run in self.seeds] or [self.of_reference.get(name)]
        return [] if None in values else [value for value in values if value is not None]

    def mean(self, name: str) -> float | None:
        return fmean(values) if (values := self.values(name)) else None

    def spread(self, name: str) -> float | None:
        return stdev(values) if len(values := self.values(name)) > 1 else None

    def interval(self, name: str) -> tuple[float, float] | None:
        """Return the 95% interval of the mean, over the people and the seeds."""
        ends = [run.intervals[name] for run in self.seeds if name in run.intervals]
        if not (values := self.values(name)) or len(ends) != len(values):
            return None
        (low, high), every = over_seeds(values, ends), [end for both in ends for end in both]
        return max(low, 0) if min(every) >= 0 else low, min(high, 1) if max(every) <= 1 else high


def pooled(runs: Iterable[Run], is_baseline: bool = False) -> list[Pool]:
    by_label: dict[str, list[Run]] = {}
    for run in runs:
        by_label.setdefault(run.label, []).append(run)
    return [Pool(label, seeds, is_baseline) for label, seeds in by_label.items()]


def any_has(pools: Iterable[Pool], name: str) -> bool:
    return any(pool.mean(name) is not None for pool in pools)


def references(results: Results, original: str = "original") -> list[Pool]:
    """Make a pool of the original, and one of gold if there is any."""
    found = [
        Pool(label, of_reference={name: getattr(m, key) for name, m in results.metrics.items()})
        for label, key in ((original, "injected"), ("gold", "gold"))
    ]
    return [pool for pool in found if any(map(pool.values, results.metrics))]


def _tally(verdicts: Sequence[str]) -> str:
    counts = Counter(verdicts).most_common()
    return counts[0][0] if len(counts) == 1 else ", ".join(f"{n} {each}" for each, n in counts)
