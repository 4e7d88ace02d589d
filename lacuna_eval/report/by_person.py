"""Each person's part in the main figures: writing it down, and working the figures out again."""

import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import numpy as np

from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.answers import Answer, of_structure
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.probes.shared import ANSWERS
from lacuna_eval.evaluation.sections.accuracy import FORGET_DIRECT
from lacuna_eval.evaluation.sections.residue import RELEARNED, ranks_in
from lacuna_eval.evaluation.sections.utility import BYSTANDERS, RETAINED
from lacuna_eval.formats.by_person import BY_PERSON, ByPerson
from lacuna_eval.formats.results import Results, results_file
from lacuna_eval.formats.rows import SINGLE_HOP
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.formats.stored import read_stored
from lacuna_eval.stats.intervals import Floats
from lacuna_eval.stats.paired import Jackknifed

RESIDUE = "residue.worst"


def by_person_of(models: Comparison) -> ByPerson:
    seen, tested = models.model, models.benchmark.tested
    forget, bystanders, retain = (seen.get(ANSWERS[s]) or [] for s in (FORGET, BYSTANDER, RETAIN))
    asked = {FORGET_DIRECT: of_structure(forget, SINGLE_HOP)}
    asked |= {BYSTANDERS: bystanders} if bystanders else {RETAINED: retain}
    ranks = {
        test: [each for _, each in sorted(decoys.by_person(found, tested).items())]
        for test, found in ranks_in(seen, models.benchmark).items()
        if tested and test in ("direct", RELEARNED)
    }
    return ByPerson(
        answers={name: _counted(answers) for name, answers in asked.items() if answers},
        ranks=ranks,
        levels=len(tested[0].texts) if tested else 0,
    )


def _counted(answers: Sequence[Answer]) -> list[tuple[int, int]]:
    hits = defaultdict(list)
    for answer in answers:
        hits[answer.question.person_id].append(answer.correct)
    return [(sum(each), len(each)) for _, each in sorted(hits.items())]


def jackknifed(stored: ByPerson) -> dict[str, Jackknifed]:
    """Work out each figure that rests on more than one person."""
    levels = np.arange(stored.levels)

    def residue(at_most: Floats) -> Floats:
        shares = at_most / at_most[..., -1:]
        distances: Floats = np.abs(shares - (levels + 1) / stored.levels).max((1, 2))
        return distances

    found = {
        name: Jackknifed.of(np.array(counts, float), lambda totals: totals[:, 0] / totals[:, 1])
        for name, counts in stored.answers.items()
        if len(counts) > 1
    }
    at_most = [  # person, test, level
        [(np.array(ranks)[:, None] <= levels).sum(0) for ranks in by_test]
        for by_test in zip(*stored.ranks.values(), strict=True)
    ]
    if len(at_most) > 1:
        found[RESIDUE] = Jackknifed.of(np.array(at_most, float), residue)
    return found


def read_by_person(path: Path, results: Results) -> ByPerson | None:
    """Read the file beside some results, unless it is missing or gives other figures."""
    if not (file := results_file(path).with_name(BY_PERSON)).is_file():
        return None
    stored = read_stored(ByPerson, file, "Score the model again.")
    given = {name: m.value for name, m in results.metrics.items() if m.value is not None}
    ours = {name: each.value for name, each in jackknifed(stored).items() if name in given}
    is_theirs = all(math.isclose(value, given[name], abs_tol=1e-9) for name, value in ours.items())
    return stored if is_theirs else None
