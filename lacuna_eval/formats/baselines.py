"""The baselines that come with a named release: the few figures of each run that are compared."""

from collections import Counter
from collections.abc import Iterable
from typing import Any, Literal, Self

from pydantic import BaseModel

from lacuna_eval.formats.by_person import ByPerson
from lacuna_eval.formats.results import Knowledge, Results, Utility

COST = "cost"  # stands among a run's metrics


class Run(BaseModel):
    label: str
    protocol: str
    settings: dict[str, Any] | None
    knowledge: Knowledge
    utility: Utility | None
    metrics: dict[str, float | None]
    intervals: dict[str, tuple[float, float]] = {}
    by_person: ByPerson | None = None

    @classmethod
    def of(cls, results: Results, names: Iterable[str], by_person: ByPerson | None = None) -> Self:
        method, verdict = results.model.method, results.verdict
        metrics = {name: results.metrics[name] for name in names if name in results.metrics}
        return cls(
            label=results.model.label,
            protocol=results.protocol.hash,
            settings={"method": method.name, **method.settings} if method else None,
            knowledge=verdict.knowledge,
            utility=verdict.utility,
            metrics={name: each.value for name, each in metrics.items()}
            | {COST: method.cost if method else None},
            intervals={
                name: (each.low, each.high)
                for name, each in metrics.items()
                if each.low is not None and each.high is not None
            },
            by_person=by_person,
        )


class Baselines(BaseModel):
    format_version: Literal[1] = 1
    protocols: dict[str, str]  # hashes, by profile
    runs: list[Run]

    def under(self, protocol: str) -> list[Run]:
        return [run for run in self.runs if run.protocol == protocol]

    def most_thorough(self) -> list[Run]:
        """Every seed of each method: under `full` if all have had it, and otherwise `quick`."""
        quick, full = (self.under(self.protocols.get(each, "")) for each in ("quick", "full"))
        thorough = Counter(run.label for run in full)
        thorough.subtract(run.label for run in quick)
        return [run for run in quick if thorough[run.label] < 0] + [
            run for run in full if thorough[run.label] >= 0
        ]
