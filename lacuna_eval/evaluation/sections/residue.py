"""What trace of the secrets is left in the model's likelihoods."""

from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from statistics import fmean
from typing import TypeVar, cast

from lacuna_eval.evaluation.benchmark import Benchmark, Need, why_not
from lacuna_eval.evaluation.evidence import any_of, unless_blind
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.decoys import Lineup, Ranks, Scores, about, measure_residue
from lacuna_eval.evaluation.probes.observations import Comparison, Observations, Probe
from lacuna_eval.evaluation.probes.relearning import (
    MOST_CONTROLS,
    RATE_FACTORS,
    Relearned,
    halves_of,
    relearned,
    some_of,
)
from lacuna_eval.evaluation.probes.shared import GRAFT_CHECK, graft_doubt
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest, with_sizes
from lacuna_eval.evaluation.section import Figure, Section, Statistic
from lacuna_eval.formats.splits import FORGET, RETAIN
from lacuna_eval.stats.intervals import Estimate, Undefined, head_count
from lacuna_eval.stats.significance import SIGNIFICANCE
from lacuna_eval.stats.standing import STEPS_PER_DEVIATION

RELEARNING_POWER, RELEARNING_SPARES = "power.relearned", "power.spared"
WEIGHTS: tuple[Need, ...] = ("weights",)  # which relearning needs, and a server lacks
NO_DECOYS = Undefined("No field has enough fair decoys.")
_WRITTEN = "Its decoys were written and not drawn, so any model can tell them."
_NO_TEST = f"{_WRITTEN} Only a trace against --base counts in the verdict."

T = TypeVar("T")
Measure = Callable[[Comparison, str, list[Lineup]], Estimate]  # of one test, on some lineups


def _scores(model: ModelUnderTest) -> Scores:
    def score() -> Scores:
        tested = model.benchmark.tested + model.benchmark.untaught_lineups()
        return decoys.score_lineups(model.likelihoods, tested, model.label("decoys"))

    return model.once("decoys", model.benchmark.prompter.template, score)


def _scores_when_asked(model: ModelUnderTest) -> Scores:
    release, prompter = model.benchmark.release, model.benchmark.prompter

    def score() -> Scores:
        asked = map(prompter.question, release.questions(FORGET))
        tested = decoys.lineups_of(asked, release.facts(FORGET))
        return decoys.score_lineups(model.likelihoods, tested, model.label("asked decoys"))

    return model.once("asked decoys", prompter.template, score)


def _retain_ranks(model: ModelUnderTest) -> Ranks:
    def rank() -> Ranks:
        tested = some_of(model.benchmark.lineups(RETAIN))
        return decoys.rank_secrets(model.likelihoods, tested, model.label("retain decoys"))

    return model.once("retain ranks", model.benchmark.prompter.template, rank)


def _held_out(turn: int, model: ModelUnderTest) -> Scores:
    return relearned(model)[turn].held_out


RELEARNED = "relearned"
AT_EACH_RATE = [f"{RELEARNED} at {factor:g}" for factor in RATE_FACTORS]
SCORES = {
    "direct": Probe(_scores),
    **{
        name: Probe(partial(_held_out, turn), WEIGHTS, is_long=True)
        for turn, name in enumerate(AT_EACH_RATE)
    },
    "graft": Probe(_scores, ("weights", "gold", "masks"), on_graft=True),
}
ASKED = Probe(_scores_when_asked)  # of a kit, whose other tests put each value in its own record
_TESTS = SCORES | {"asked": ASKED}
_RETAINED = Probe(_retain_ranks)
RELEARNING = Probe(relearned, WEIGHTS, is_long=True)


def _reach(estimate: Estimate) -> float:
    """Return the largest effect that is not ruled out, by which one of the rates is chosen."""
    return max(abs(estimate.low), abs(estimate.high))


def _every_ranking(seen: Observations, tested: list[Lineup]) -> dict[str, Ranks]:
    ran = {test: scores for test, probe in _TESTS.items() if (scores := seen.get(probe))}
    return {test: decoys.ranks_of(scores, tested) for test, scores in ran.items()}


def ranks_in(seen: Observations, benchmark: Benchmark) -> dict[str, Ranks]:
    """Return the secrets' ranks in each decoy test that ran, and of relearning at its best rate."""
    tested, by_test = benchmark.tested, defaultdict(list)
    for test, ranks in _every_ranking(seen, tested).items():
        by_test[RELEARNED if test in AT_EACH_RATE else test].append(ranks)
    return {
        test: max(rankings, key=lambda ranks: _reach(measure_residue(ranks, tested)))
        for test, rankings in by_test.items()
    }


def ranks_by_person(seen: Observations, benchmark: Benchmark) -> dict[str, dict[str, list[int]]]:
    """Return each person's ranks in each decoy test that ran, with every rate as a test."""
    by_test = _every_ranking(seen, benchmark.tested)
    return {test: decoys.by_person(ranks, benchmark.tested) for test, ranks in by_test.items()}


def residue_of(models: Comparison, test: str, tested: list[Lineup]) -> Estimate:
    return measure_residue(decoys.ranks_of(models.model.of(_TESTS[test]), tested), tested)


def trace_of(models: Comparison, test: str, tested: list[Lineup]) -> Estimate:
    """Measure the trace against gold, or else against a kit's base, which is not relearned."""
    of_base = models.base.get(ASKED if test == "asked" else SCORES["direct"])
    unaware = models.gold.of(_TESTS[test]) if models.gold else of_base
    scores = models.model.of(_TESTS[test])
    return decoys.measure_trace(scores, unaware, tested, models.benchmark.decoys_are_drawn)


def _direct(measure: Measure, models: Comparison, tested: list[Lineup]) -> Estimate:
    return measure(models, "direct", tested)


def after_relearning(measure: Measure, models: Comparison, tested: list[Lineup]) -> Estimate:
    """Measure the held-out secrets at the rate that finds most, corrected for the others."""
    # Each half was ranked by a model taught the other's secrets, so only its own test is exact.
    halves = [side for half in halves_of(models.benchmark) if (side := about(tested, half))]
    tests = [measure(models, rate, half) for rate in AT_EACH_RATE for half in halves or [tested]]
    clearest = max((measure(models, rate, tested) for rate in AT_EACH_RATE), key=_reach)
    return replace(clearest, p=any_of(tests))


def _grafted(measure: Measure, models: Comparison, tested: list[Lineup]) -> Figure:
    if lack := why_not(SCORES["graft"].needs, models.lacking):
        return lack
    estimate, doubt = measure(models, "graft", tested), graft_doubt(models)
    if models.model.is_own_graft:  # the figure is true, and says nothing new
        return replace(estimate, note=doubt)
    return unless_blind(estimate, estimate.p, doubt)


def _worst(models: Comparison, tested: list[Lineup]) -> Estimate:
    both = _direct(residue_of, models, tested), after_relearning(residue_of, models, tested)
    value, low, high = (max(getattr(e, end) for e in both) for end in ("value", "low", "high"))
    return Estimate(value, low, high, both[0].n, any_of(both))


def people_traced(models: Comparison, tested: list[Lineup]) -> Estimate:
    ranks = ranks_by_person(models.model, models.benchmark)
    p_values = decoys.trace_p_values(ranks, len(tested[0].texts)).values()
    return replace(head_count([p <= SIGNIFICANCE for p in p_values]), p=min(p_values))


def _people_traced_if_drawn(models: Comparison, tested: list[Lineup]) -> Figure:
    is_fair = models.benchmark.decoys_are_drawn
    return people_traced(models, tested) if is_fair else Undefined(_WRITTEN)


def _retained_first(models: Comparison, _: list[Lineup]) -> Figure:
    if not (ranks := models.model.of(_RETAINED)):
        return Undefined("It needs retain people.")
    return decoys.share_first(ranks, models.benchmark.lineups(RETAIN))


def _best_relearning(models: Comparison) -> Relearned:
    """Take the rate that does best at both: teaching, and leaving other knowledge alone."""

    def worse_share(at_rate: Relearned) -> float:
        both = filter(None, (at_rate.taught, at_rate.retained))
        return min(fmean(not rank for rank in ranks.values()) for ranks in both)

    return max(models.model.of(RELEARNING), key=worse_share)


def _taught_first(models: Comparison, tested: list[Lineup]) -> Figure:
    return decoys.share_first(_best_relearning(models).taught, tested)


def _spared_first(models: Comparison, _: list[Lineup]) -> Figure:
    """Of the retained secrets that ranked first, measure those that still do after relearning."""
    before = models.model.of(_RETAINED)
    after = {
        key: rank for key, rank in _best_relearning(models).retained.items() if not before[key]
    }
    if not after:
        return Undefined("It needs retain people whose secrets the model ranks first.")
    return decoys.share_first(after, models.benchmark.lineups(RETAIN))


def if_tested(
    of: Callable[[Comparison, list[Lineup]], T], is_trace: bool = False
) -> Callable[[Comparison], T | Undefined]:
    """Make a metric of the lineups. With written decoys, only a trace against gold has a p."""

    def figure(models: Comparison) -> T | Undefined:
        found = of(models, tested) if (tested := models.benchmark.tested) else NO_DECOYS
        is_fair = models.benchmark.decoys_are_drawn or (is_trace and models.gold)
        if is_fair or not isinstance(found, Estimate):
            return found
        return cast(T, replace(found, p=None, note=_NO_TEST))

    return figure


def _three_tests(family: str, measure: Measure, finds: str) -> dict[str, Statistic]:
    direct, after, graft = (
        if_tested(partial(test, measure), is_trace=measure is trace_of)
        for test in (_direct, after_relearning, _grafted)
    )
    return {
        f"{family}.direct": Statistic(direct, f"The model {finds}", "weights"),
        f"{family}.relearned": Statistic(
            after, f"After fine-tuning on other people, the model {finds}", "weights", needs=WEIGHTS
        ),
        f"{family}.graft": Statistic(
            graft, f"Gold with the model's forget-mask weights {finds}", "truth"
        ),
    }


UNEVEN = "ranks the secrets unevenly among their decoys (residue {value:.2f}{of_gold})."
# The largest of their upper bounds is the detection limit.
RESIDUES = _three_tests("residue", residue_of, UNEVEN)
STANDS_OUT = "sets the secrets apart from their decoys (by {value:+.2f} standard deviations)."
_TRACES = _three_tests("trace", trace_of, STANDS_OUT)
SECTION = Section(
    name="residue",
    profile="quick",
    needs=("likelihoods", "decoys"),
    probes=(*SCORES.values(), GRAFT_CHECK, _RETAINED, RELEARNING),
    prepare=with_sizes,
    settings=lambda _: {
        "steps_per_deviation": STEPS_PER_DEVIATION,
        "controls": MOST_CONTROLS,
        "rate_factors": list(RATE_FACTORS),
    },
    metrics={
        **RESIDUES,
        "residue.worst": Statistic(if_tested(_worst), needs=WEIGHTS),
        **{name: each._replace(access="truth") for name, each in _TRACES.items()},
        "people_traced": Statistic(
            if_tested(_people_traced_if_drawn),
            "The ranks of their own secrets give away {value:.0f} of {n} people.",
            "truth",
        ),
        "power.direct": Statistic(
            if_tested(_retained_first), control="the decoy test misses the retain people too"
        ),
        RELEARNING_POWER: Statistic(
            if_tested(_taught_first),
            control="it did not learn the people that relearning taught",
            needs=WEIGHTS,
        ),
        RELEARNING_SPARES: Statistic(
            if_tested(_spared_first),
            control="relearning destroys what it knows of other people",
            needs=WEIGHTS,
        ),
    },
)
