"""Deletion requests in a row, and several groups at once, for the five best methods."""

from typing import NamedTuple

from baseline.bench import Bench
from baseline.entries import ENTRIES, RELEASE, RETRAIN, SEEDS
from baseline.figures import Study
from lacuna_eval.unlearn.methods import ORACLE

_BEST, _SECTIONS = 5, ("accuracy", "residue", "utility")


class Case(NamedTuple):
    served: tuple[int, ...]  # the `--requests` of each run, one after another
    scored: int  # those of the score

    @property
    def name(self) -> str:
        return f"requests {' then '.join(map(str, self.served))}, scored on {self.scored}"


_ROWS = (1,), (1, 2), (1, 2, 3)
FIRST_GROUP = [Case(served, 1) for served in _ROWS]
IN_A_ROW = [Case(served, served[-1]) for served in _ROWS]
AT_ONCE = [Case((count,), count) for count in (1, 2, 3)]
CASES = list(dict.fromkeys([*FIRST_GROUP, *IN_A_ROW, *AT_ONCE]))


def best_methods(study: Study) -> list[str]:
    """List the best methods: first those that are kept and stop answering, then by residue.

    Retraining is exact by construction, and the oracle reads the truth, so neither takes part.
    """

    def rank(label: str) -> tuple[int, float]:
        runs = study.under("quick", label)
        failed = sum(run.utility != "kept" or run.knowledge == "not_forgotten" for run in runs)
        return 2 * failed > len(runs), study.mean("quick", label, "residue.worst") or 0

    labels = [k for k, each in ENTRIES[RELEASE].items() if each.method not in (RETRAIN, ORACLE)]
    if any(len(study.under("quick", label)) != len(SEEDS) for label in labels):
        return []
    best: dict[str, str] = {}
    for label in sorted(labels, key=rank):
        best.setdefault(ENTRIES[RELEASE][label].method, label)
    return list(best.values())[:_BEST]


def measure(bench: Bench, label: str, case: Case) -> None:
    model = bench.model(label, SEEDS[0], case.served)
    bench.record(label, SEEDS[0], case.name, bench.scores(model, _SECTIONS, case.scored))
