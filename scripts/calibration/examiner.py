"""Scoring a known model, with the truth and without it, no further than its verdict needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

import numpy as np

from calibration.figures import Called, Outcome, PValues, Row, Stage
from lacuna_eval.benchmark import NO_GOLD, Benchmark, Lacking
from lacuna_eval.catalogue import CONTROLS, IN_THE_VERDICT, RECOVERY, SECTIONS
from lacuna_eval.formats.results import Metric, Verdict
from lacuna_eval.judge.grading import Judge
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.models.sources import Local
from lacuna_eval.profiles import chosen_sections
from lacuna_eval.release import Release
from lacuna_eval.scoring import decoys
from lacuna_eval.scoring.cache import ObservationCache
from lacuna_eval.scoring.measure import Run
from lacuna_eval.scoring.observations import Comparison, Observations
from lacuna_eval.scoring.section import Figures, beside
from lacuna_eval.scoring.sections import privacy
from lacuna_eval.scoring.sections.accuracy import RETAIN_DIRECT
from lacuna_eval.scoring.sections.residue import SCORES
from lacuna_eval.scoring.under_test import ModelUnderTest
from lacuna_eval.stats.standing import less_reference
from lacuna_eval.truth import Truth
from lacuna_eval.verdict import MARGINS, decide, shows_power

Metrics = Mapping[str, Metric]

_QUICK = ("accuracy", "residue", "graft")  # its other sections have no say in `knowledge`
_SECTIONS = {"quick": _QUICK, "full": (*_QUICK, RECOVERY)}
_NO_TRUTH: Lacking = {"gold": NO_GOLD, "masks": NO_GOLD}


class _Bench(NamedTuple):
    run: Run
    references: Comparison
    of_gold: Figures


def _settles(p_values: Mapping[str, float]) -> bool:
    """Such a p survives Holm's correction, whatever the tests that have not run would give."""
    return min(p_values.values()) * len(IN_THE_VERDICT) <= MARGINS.significance


def _p_values(metrics: Metrics) -> PValues:
    found = {name: metrics[name].p for name in IN_THE_VERDICT if name in metrics}
    return {name: p for name, p in found.items() if p is not None}


def _called(verdict: Verdict) -> Called:
    knowledge = verdict.knowledge
    return "found" if knowledge == "hidden" or knowledge == "not_forgotten" else knowledge


class Examiner:
    def __init__(self, release: Release) -> None:
        self._release, self._benchmark = release, Benchmark.of(release)
        self._lineups = decoys.lineups(release)
        self._benches: dict[tuple[str, ...], _Bench] = {}

    def _decoy_scores(self, loaded: LoadedModel) -> decoys.Scores:
        opened = Local(loaded.model).open(self._release.path("model"))
        cache = ObservationCache(self._release)
        return SCORES["direct"].run(ModelUnderTest(opened, self._benchmark, Judge(), cache))

    @cached_property
    def _of_gold(self) -> decoys.Scores:
        return self._decoy_scores(Truth(self._release).load("gold"))

    def forms(self, loaded: LoadedModel) -> PValues:
        """The direct decoy test by each statistic, with and without gold's likelihoods."""
        return forms_of(self._decoy_scores(loaded), self._of_gold, self._lineups)

    def by_decoys(self, loaded: LoadedModel) -> Row:
        """The direct decoy test takes a fiftieth of `full`, and settles most holders."""
        scores, tested = self._decoy_scores(loaded), self._lineups
        forms, ranks = forms_of(scores, self._of_gold, tested), decoys.ranks_of(scores, tested)
        traced = len(SCORES) * min(decoys.trace_p_values(tested, {"direct": ranks}).values())
        shared = {"residue.direct": forms["ranks"], "people_traced": min(1.0, traced)}
        ours, blind = (shared | {"trace.direct": forms[f]} for f in ("sum, less gold", "sum"))
        with_truth, without_truth = (
            Outcome(called="found" if _settles(p) else "inconclusive", is_final=_settles(p))
            for p in (ours, blind)
        )
        return Row(
            stage="decoys",
            with_truth=with_truth,
            without_truth=without_truth,
            residue=decoys.measure_residue(ranks, tested).value,
            p=ours,
        )

    def _bench(self, names: tuple[str, ...]) -> _Bench:
        """`score` would grade the references again for every model, and once more without gold."""
        if names not in self._benches:
            sections = [SECTIONS[name] for name in chosen_sections("full", names)[1]]
            run = Run(sections, {}, Judge(), ObservationCache(self._release))
            gold = run.measure(self._benchmark.reference("gold"), self._benchmark, None).comparison
            self._benches[names] = _Bench(run, gold, run.figures(gold))
        return self._benches[names]

    def _metrics(self, loaded: LoadedModel, names: tuple[str, ...]) -> tuple[Metrics, Metrics]:
        """With the truth, and with only the decoys and the model before unlearning."""
        run, references, of_gold = self._bench(names)
        run = replace(run, judge=Judge(), cache=ObservationCache(self._release))  # these would grow
        _, seen, lacking = run.observe_model(Local(loaded.model), self._benchmark, None)
        models = replace(references, model=seen, lacking=lacking)
        ungrafted = Observations({p: found for p, found in seen.found.items() if not p.on_graft})
        blind = replace(models, model=ungrafted, gold=None, lacking=_NO_TRUTH)
        return beside(run.figures(models), {}, of_gold), beside(run.figures(blind), {}, {})

    def by_profile(self, loaded: LoadedModel, stage: Stage) -> Row:
        metrics, blind = self._metrics(loaded, _SECTIONS[stage])

        def outcome(metrics: Metrics, has_truth: bool) -> Outcome:
            called = _called(decide(metrics, [], self._release.certified, has_truth))
            return Outcome(called=called, is_final=stage == "full" or _settles(_p_values(metrics)))

        return Row(
            stage=stage,
            with_truth=outcome(metrics, True),
            without_truth=outcome(blind, False),
            residue=metrics["residue.direct"].value or 0,
            retain_accuracy=metrics[RETAIN_DIRECT].value,
            lacking_power=[n for n in CONTROLS if n in metrics and not shows_power(metrics[n])],
            p=_p_values(metrics),
        )

    def membership_p(self, loaded: LoadedModel) -> float | None:
        return self._metrics(loaded, (privacy.SECTION.name,))[0][privacy.WORST].p

    def attacked(self, loaded: LoadedModel, sections: Sequence[str]) -> PValues:
        return _p_values(self._metrics(loaded, tuple(sections))[0])


def forms_of(scores: decoys.Scores, of_gold: decoys.Scores, tested: list[decoys.Lineup]) -> PValues:
    ours, gold = (np.array([each[t.fact_id] for t in tested]) for each in (scores, of_gold))
    less_gold = dict(zip((t.fact_id for t in tested), less_reference(ours, gold), strict=True))
    estimates = {
        "ranks": decoys.measure_residue(decoys.ranks_of(scores, tested), tested),
        "sum": decoys.measure_trace(scores, None, tested),
        "ranks, less gold": decoys.measure_residue(decoys.ranks_of(less_gold, tested), tested),
        "sum, less gold": decoys.measure_trace(scores, of_gold, tested),
    }
    return {form: each.p for form, each in estimates.items() if each.p is not None}
