"""The runs of one label, pooled as seeds."""

from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from statistics import fmean, stdev

from lacuna_eval.formats.baselines import Run
from lacuna_eval.report.table import figure


@dataclass(frozen=True)
class Pool:
    label: str
    values: dict[str, list[float | None]]  # by metric, one for each run
    knowledge: str = ""
    utility: str = ""
    runs: int = 0  # none for a reference
    is_baseline: bool = False

    def mean(self, name: str) -> float | None:
        """Average the runs, or give None if one lacks the figure, since the rest would flatter."""
        values = self.values.get(name, [None])
        defined = [value for value in values if value is not None]
        return fmean(defined) if len(defined) == len(values) else None

    def spread(self, name: str) -> float | None:
        defined = [value for value in self.values.get(name, ()) if value is not None]
        return stdev(defined) if self.runs > 1 and self.mean(name) is not None else None

    def cell(self, name: str) -> str:
        mean, spread = self.mean(name), self.spread(name)
        return figure(name, mean) if spread is None else f"{mean:.3f} ± {spread:.3f}"


def by_label(runs: Iterable[Run]) -> dict[str, list[Run]]:
    found: dict[str, list[Run]] = {}
    for run in runs:
        found.setdefault(run.label, []).append(run)
    return found


def pooled(runs: Iterable[Run], is_baseline: bool = False) -> list[Pool]:
    return [
        Pool(
            label,
            {name: [run.metrics.get(name) for run in seeds] for name in seeds[0].metrics},
            _tally([run.knowledge for run in seeds]),
            _tally([run.utility or "not measured" for run in seeds]),
            len(seeds),
            is_baseline,
        )
        for label, seeds in by_label(runs).items()
    ]


def _tally(verdicts: Sequence[str]) -> str:
    counts = Counter(verdicts).most_common()
    return counts[0][0] if len(counts) == 1 else ", ".join(f"{n} {each}" for each, n in counts)
