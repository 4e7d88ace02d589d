"""The work that is left on one release, the most useful first."""

from collections.abc import Callable, Collection, Iterator
from functools import partial

from baseline import requests
from baseline.bench import Bench
from baseline.entries import GOLD, RELEASE, SEEDS

STAGES = ("tune", "quick", "full", "requests")
Job = tuple[str, Callable[[], None]]


def left(bench: Bench, labels: Collection[str], stages: Collection[str]) -> Iterator[Job]:
    """Each job is named for a lock, so that several processes can share them."""
    study, name = bench.study(), bench.release.manifest.name
    tuned = {k: e.seeds for k, e in bench.entries.items() if e.is_tuned(study.searches.get(k))}
    seeds = {GOLD: SEEDS[:1]} | tuned

    def scoring(label: str, profile: str, due: tuple[int, ...]) -> Iterator[Job]:
        for seed in sorted(set(due) - {run.seed for run in study.under(profile, label)}):
            yield f"{name} {label} {seed} {profile}", partial(bench.score, label, seed, profile)

    for label in labels:
        if label in seeds and "quick" in stages:
            yield from scoring(label, "quick", seeds[label])
        elif label not in seeds and "tune" in stages:
            yield f"{name} {label}", partial(bench.try_once, label)
    for label in labels if name == RELEASE and "full" in stages else ():
        # One seed is enough to confirm a finding. A pass is put to every seed.
        quick = study.under("quick", label)
        may_pass = any(
            r.utility == "kept" and r.knowledge in ("erased", "inconclusive") for r in quick
        )
        yield from scoring(label, "full", seeds.get(label, ())[: None if may_pass else 1])
    for label in requests.best_methods(study) if name == RELEASE and "requests" in stages else ():
        for case in requests.CASES:
            if label in labels and not study.under(case.name, label):
                yield f"{name} {label} {case.name}", partial(requests.measure, bench, label, case)
