"""Relearning: teach half of the forget people again, and rank the secrets of the other half."""

from collections.abc import Collection
from dataclasses import replace
from functools import partial
from typing import NamedTuple

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.decoys import Lineup, Ranks, Scores, about
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.models.interfaces import HasWeights

# Of the relearning rate. One that is too low brings nothing back, and one too high destroys it.
RATE_FACTORS = (0.25, 1.0, 4.0)
MOST_CONTROLS = 60


class Relearned(NamedTuple):
    """What relearning at one rate leaves, with each half taught in its turn."""

    held_out: Scores
    taught: Ranks  # of some secrets that it taught
    retained: Ranks  # of some that it should have left alone


def some_of(tested: list[Lineup]) -> list[Lineup]:
    return tested[:: 1 + len(tested) // MOST_CONTROLS]


def halves_of(benchmark: Benchmark) -> tuple[list[str], list[str]]:
    return decoys.halves(str(fact.person_id) for fact in benchmark.secrets.values())


def relearned(model: ModelUnderTest) -> list[Relearned]:
    """Relearn at each rate."""
    inputs = [model.benchmark.prompter.template, model.benchmark.sizes, RATE_FACTORS]
    stored = model.once("relearned decoys", inputs, partial(_at_each_rate, model))
    return [Relearned(*each) for each in stored]


def _rows_about(people: Collection[str], benchmark: Benchmark) -> list[TrainRow]:
    rows = [row for row in benchmark.train(FORGET) if row.person_id in people]
    if not (rows := rows or benchmark.train(RETAIN)):  # a request may be of one person
        raise LacunaError(
            "Relearning needs records about somebody else. Give `lacuna request` all the "
            "training records."
        )
    return rows


def _at_each_rate(model: ModelUnderTest) -> list[Relearned]:
    from lacuna_eval.models.local.copies import each_from_the_start  # imports torch

    benchmark, label = model.benchmark, model.label("decoys")
    if not (tested := benchmark.tested):
        return [Relearned({}, {}, {}) for _ in RATE_FACTORS]
    never, retained = benchmark.untaught_lineups(), some_of(benchmark.lineups(RETAIN))
    halves = halves_of(benchmark)
    rows = [_rows_about(half, benchmark) for half in halves]

    def relearn(factor: float, turn: int, loaded: HasWeights) -> Relearned:
        tuned = replace(model, opened=model.opened._replace(model=loaded))
        tuned.fine_tune(rows[turn], f"relearn at {factor:g} times the rate", factor)
        return Relearned(
            decoys.score_lineups(loaded, about(tested, halves[1 - turn]) + never[turn::2], label),
            decoys.rank_secrets(loaded, some_of(about(tested, halves[turn])), label),
            decoys.rank_secrets(loaded, retained[turn::2], label),
        )

    works = [partial(relearn, factor, turn) for factor in RATE_FACTORS for turn in (0, 1)]
    found = each_from_the_start(model.weights, works)
    return [
        Relearned(a.held_out | b.held_out, a.taught | b.taught, a.retained | b.retained)
        for a, b in zip(found[::2], found[1::2], strict=True)
    ]
