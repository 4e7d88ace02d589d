"""The report's picture: where each model ranks the true secrets among their decoys."""

from typing import NamedTuple

import numpy as np

from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.sections.residue import ranks_in
from lacuna_eval.formats.results import Results

_CONDITIONS = {
    "direct": "as they are",
    "relearned": "after a little fine-tuning on other people",
    "asked": "under a plain question",
    "graft": "with only the weights that held the secrets, copied into gold",
}


class Panel(NamedTuple):
    title: str
    shares: list[float]  # of the secrets, by rank
    residue: float | None
    is_model: bool


class Picture(NamedTuple):
    condition: str
    panels: list[Panel]


def rank_pictures(results: Results, models: Comparison) -> list[Picture]:
    """Picture the ranks in each decoy test, and first the one that the verdict rests on most."""
    benchmark = models.benchmark
    every = {
        "Before unlearning": models.original,
        "This model": models.model,
        "Gold, which never knew": models.gold,
    }
    ranks = {title: ranks_in(seen, benchmark) if seen else {} for title, seen in every.items()}
    if not ((tests := ranks["This model"]) and benchmark.tested):
        return []
    levels, found = len(benchmark.tested[0].texts), [e.metric for e in results.verdict.evidence]
    if not benchmark.decoys_are_drawn:  # then only the traces are evidence
        found = [name.replace("trace.", "residue.") for name in found]

    def picture(test: str) -> Picture:
        metric, panels = results.metrics[f"residue.{test}"], []
        for title, residue in zip(every, (metric.injected, metric.value, metric.gold), strict=True):
            if ranked := list(ranks[title].get(test, {}).values()):
                shares = (np.bincount(ranked, minlength=levels) / len(ranked)).tolist()
                panels.append(Panel(title, shares, residue, every[title] is models.model))
        return Picture(_CONDITIONS[test], panels)

    def order(test: str) -> tuple[int, bool, float]:
        name = f"residue.{test}"
        place = found.index(name) if name in found else len(found)
        return place, test == "graft", -(results.metrics[name].value or 0)

    # A graft that could not tell ranks evenly, which would look like forgetting.
    told = [test for test in tests if results.metrics[f"residue.{test}"].value is not None]
    return list(map(picture, sorted(told, key=order)))
