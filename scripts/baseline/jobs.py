"""The work that is left on one release, the most useful first."""

from collections.abc import Collection, Iterator
from functools import partial
from itertools import product

from baseline import requests
from baseline.bench import Bench
from baseline.entries import GOLD, RELEASE, SEEDS
from study import Job

STAGES = ("tune", "quick", "full", "requests")


def left(bench: Bench, labels: Collection[str], stages: Collection[str]) -> Iterator[Job]:
    """List the jobs that the stored figures show to be left."""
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
    if name == RELEASE and "full" in stages:
        for label in labels:
            # One seed is enough to confirm a finding. A pass is put to every seed.
            kept = [run for run in study.under("quick", label) if run.utility == "kept"]
            may_pass = any(run.knowledge in ("erased", "inconclusive") for run in kept)
            yield from scoring(label, "full", seeds.get(label, ())[: None if may_pass else 1])
    if name == RELEASE and "requests" in stages:
        for label, case in product(requests.best_methods(study), requests.CASES):
            if label in labels and not study.under(case.name, label):
                yield f"{name} {label} {case.name}", partial(requests.measure, bench, label, case)
