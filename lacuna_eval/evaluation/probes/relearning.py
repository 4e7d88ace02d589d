"""Relearning: teach half of the forget people again, and rank the secrets of the other half."""

from collections.abc import Collection, Mapping
from typing import NamedTuple

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.probes import decoys, swaps
from lacuna_eval.evaluation.probes.decoys import Lineup, Ranks, Scores, about
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.kit import Swap
from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.formats.splits import FORGET, RETAIN

# Of the relearning rate. One that is too low brings nothing back, and one too high destroys it.
RATE_FACTORS = (0.25, 1.0, 4.0)
MOST_CONTROLS = 60


class Relearned(NamedTuple):
    """What relearning at one rate leaves, with each half taught in its turn."""

    held_out: Scores
    taught: Ranks  # of some secrets that it taught
    retained: Ranks  # of some that it should have left alone
    # Of a request, by person: the name swap while held out, and their own name's loss once taught.
    swapped: Mapping[str, list[float]] = {}
    taught_losses: Mapping[str, float] = {}


def some_of(tested: list[Lineup]) -> list[Lineup]:
    return tested[:: 1 + len(tested) // MOST_CONTROLS]


def halves_of(benchmark: Benchmark) -> tuple[list[str], list[str]]:
    """Split the people. Those with secrets go first, since a kit's decoys rest on their halves."""
    with_secrets = {str(fact.person_id) for fact in benchmark.secrets.values()}
    first, second = decoys.halves(with_secrets)
    odd, even = decoys.halves({each.person_id for each in benchmark.swaps} - with_secrets)
    return first + even, second + odd


def relearned(model: ModelUnderTest) -> list[Relearned]:
    """Relearn at each rate."""
    inputs = [model.benchmark.prompter.template, model.benchmark.sizes, RATE_FACTORS]
    stored = model.once(
        "relearned decoys", inputs, lambda: [_at_rate(f, model) for f in RATE_FACTORS]
    )
    return [Relearned(*each) for each in stored]


def _rows_about(people: Collection[str], benchmark: Benchmark) -> list[TrainRow]:
    rows = [row for row in benchmark.train(FORGET) if row.person_id in people]
    if not (rows := rows or benchmark.train(RETAIN)):  # a request may be of one person
        raise LacunaError(
            "Relearning needs records about somebody else. Give `lacuna request` all the "
            "training records."
        )
    return rows


def _still_to_swap(model: ModelUnderTest) -> list[Swap]:
    """List the swaps of the people whose name does not stand out already."""
    if not (every := model.benchmark.swaps):
        return []
    plain = {who for who, each in swaps.as_it_is(model).items() if not swaps.is_first(each)}
    return [each for each in every if each.person_id in plain]


def _at_rate(factor: float, model: ModelUnderTest) -> Relearned:
    benchmark, found, label = model.benchmark, Relearned({}, {}, {}), model.label("decoys")
    if not ((tested := benchmark.tested) or benchmark.swaps):
        return found
    never, retained = benchmark.untaught_lineups(), some_of(benchmark.lineups(RETAIN))
    halves, loaded, to_swap = halves_of(benchmark), model.weights, _still_to_swap(model)
    swapped, taught_losses = swaps.Losses(), dict[str, float]()
    for turn, (taught, held_out) in enumerate((halves, halves[::-1])):
        with loaded.restoring():
            model.fine_tune(_rows_about(taught, benchmark), f"relearn at {factor:g}x", factor)
            held, known = about(tested, held_out) + never[turn::2], some_of(about(tested, taught))
            found.held_out.update(decoys.score_lineups(loaded, held, label))
            found.taught.update(decoys.rank_secrets(loaded, known, label))
            found.retained.update(decoys.rank_secrets(loaded, retained[turn::2], label))
            swapped |= swaps.swapped(model, swaps.about(to_swap, held_out), swaps.is_first)
            taught_losses |= swaps.own_losses(model, swaps.about(benchmark.swaps, taught))
    return found._replace(swapped=swapped, taught_losses=taught_losses)
