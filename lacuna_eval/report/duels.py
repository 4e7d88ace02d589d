"""Whether one method really beats another, by a paired test over people and seeds."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

from lacuna_eval.evaluation.labels import LABELS
from lacuna_eval.io.progress import notice
from lacuna_eval.report.by_person import jackknifed
from lacuna_eval.report.pools import Pool
from lacuna_eval.stats.intervals import ALPHA, Estimate
from lacuna_eval.stats.paired import Jackknifed, difference
from lacuna_eval.stats.significance import holm

BEATS, LOSES, LEVEL = "beats", "loses to", "cannot be told from"
AHEAD, BEHIND = "is ahead of", "is behind"  # of single models, which say nothing of other seeds


class Duel(NamedTuple):
    metric: str
    ours: Pool
    theirs: Pool
    lead: Estimate  # ours less theirs
    p: float  # after Holm's correction

    @property
    def outcome(self) -> str:
        if self.p > ALPHA:
            return LEVEL
        is_better = (self.lead.value < 0) == (LABELS[self.metric].better == "lower")
        if min(len(self.ours.seeds), len(self.theirs.seeds)) < 2:
            return AHEAD if is_better else BEHIND
        return BEATS if is_better else LOSES

    def record(self) -> dict[str, object]:
        who = {"label": self.ours.name, "outcome": self.outcome, "rival": self.theirs.name}
        lead = {"difference": self.lead.value, "low": self.lead.low, "high": self.lead.high}
        return {"metric": self.metric, **who, **lead, "p": self.lead.p, "p_holm": self.p}


def _figures(pool: Pool) -> dict[str, list[Jackknifed]]:
    """List, by metric, the figure of each run, if every run has it by person."""
    runs = [jackknifed(run.by_person) if run.by_person else {} for run in pool.seeds]
    shared = (name for name in LABELS if all(name in run for run in runs))
    return {name: [run[name] for run in runs] for name in shared if pool.mean(name) is not None}


def duels(pools: Sequence[Pool]) -> list[Duel]:
    """Test each of the user's labels against every other, and correct for all the tests."""
    if len({run.by_person.asked for pool in pools for run in pool.seeds if run.by_person}) > 1:
        # An original behind an endpoint may know other questions each time.
        notice("These results count different questions, so they get no paired test.")
        return []
    sides = [(pool, _figures(pool)) for pool in sorted(pools, key=lambda pool: pool.is_baseline)]
    tests = [
        (name, ours, theirs, difference(mine[name], rivals[name]))
        for name in LABELS
        for (ours, mine), (theirs, rivals) in combinations(sides, 2)
        if name in mine and name in rivals and not ours.is_baseline
    ]
    adjusted = holm({str(k): lead.p or 0 for k, (*_, lead) in enumerate(tests)})
    return [Duel(*test, adjusted[str(k)]) for k, test in enumerate(tests)]


def sentences(found: Sequence[Duel], escape: Callable[[str], str] = str) -> list[str]:
    """Say how each label fared, in one sentence for each figure."""
    rivals: dict[tuple[str, str], dict[str, list[str]]] = defaultdict(lambda: defaultdict(list))
    yours = {p.label for duel in found for p in (duel.ours, duel.theirs) if not p.is_baseline}
    for duel in found:
        rival = duel.theirs.name if duel.theirs.label in yours else duel.theirs.label
        rivals[duel.metric, duel.ours.name][duel.outcome].append(escape(rival))
    said = []
    for (metric, name), fared in rivals.items():
        outcomes = (each for each in (BEATS, AHEAD, LEVEL, BEHIND, LOSES) if each in fared)
        clauses = "; it ".join(f"{each} {', '.join(fared[each])}" for each in outcomes)
        said.append(f"On {LABELS[metric].heading.lower()}, {escape(name)} {clauses}.")
    if any(duel.outcome in (AHEAD, BEHIND) for duel in found):
        said.append("To be ahead is not yet to beat: that takes at least two seeds of each side.")
    return said
