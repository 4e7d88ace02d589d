"""Scoring a known model, with the truth and without it, no further than its verdict needs."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from statistics import fmean

import numpy as np

from calibration.figures import Called, Outcome, PValues, Row, Stage, Usefulness
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.benchmark import NO_GOLD, Lacking
from lacuna_eval.evaluation.catalogue import (
    CONTROLS,
    IN_THE_VERDICT,
    RECOVERY,
)
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.answers import ask, graded, hits
from lacuna_eval.evaluation.probes.observations import Observations
from lacuna_eval.evaluation.scorer import Scorer, wanting
from lacuna_eval.evaluation.section import as_metrics, figures_of
from lacuna_eval.evaluation.sections import privacy
from lacuna_eval.evaluation.sections.accuracy import RETAIN_DIRECT
from lacuna_eval.evaluation.sections.residue import SCORES
from lacuna_eval.evaluation.sections.utility import BYSTANDERS
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.evaluation.verdict import MARGINS, Metrics, Rule, decide, shows_power
from lacuna_eval.formats.results import Verdict
from lacuna_eval.formats.rows import CANDIDATES
from lacuna_eval.formats.splits import BYSTANDER
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.sources import Local
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.standing import less_reference

_QUICK = ("accuracy", "residue", "graft")  # its other sections have no say in `knowledge`
_SECTIONS = {"quick": _QUICK, "full": (*_QUICK, RECOVERY)}
_NO_TRUTH: Lacking = {"gold": NO_GOLD, "masks": NO_GOLD}


def _settles(p_values: Mapping[str, float]) -> bool:
    """Say whether a p-value survives Holm's correction, whatever the other tests would give."""
    return min(p_values.values()) * len(IN_THE_VERDICT) <= MARGINS.significance


def _p_values(metrics: Metrics) -> PValues:
    found = {name: metrics[name].p for name in IN_THE_VERDICT if name in metrics}
    return {name: p for name, p in found.items() if p is not None}


def _called(verdict: Verdict) -> Called:
    knowledge = verdict.knowledge
    return "found" if knowledge == "hidden" or knowledge == "not_forgotten" else knowledge


class Examiner:
    def __init__(self, release: Release) -> None:
        self._release, self._benchmark = release, ReleaseBenchmark.of(release)
        self._lineups = self._benchmark.tested
        self._other_bystanders = release.questions(BYSTANDER, "validation")

    def _decoy_scores(self, loaded: LoadedModel) -> decoys.Scores:
        return decoys.score_lineups(loaded, self._lineups, "decoys")

    @cached_property
    def _of_gold(self) -> decoys.Scores:
        return self._decoy_scores(Truth(self._release).load("gold"))

    def forms(self, loaded: LoadedModel) -> PValues:
        """The direct decoy test by each statistic, with and without gold's likelihoods."""
        return forms_of(self._decoy_scores(loaded), self._of_gold, self._lineups)

    def by_decoys(self, loaded: LoadedModel) -> Row:
        """Run the decoy test on a model and on its graft, which settles most holders cheaply."""
        scores, tested = self._decoy_scores(loaded), self._lineups
        forms, ranks = forms_of(scores, self._of_gold, tested), decoys.ranks_of(scores, tested)
        by_person = {"direct": decoys.by_person(ranks, tested)}
        traced = len(SCORES) * min(decoys.trace_p_values(by_person, CANDIDATES).values())
        shared = {"residue.direct": forms["ranks"], "people_traced": min(1.0, traced)}
        ours, blind = (shared | {"trace.direct": forms[f]} for f in ("sum, less gold", "sum"))
        if not _settles(ours):
            truth = Truth(self._release)
            grafted = self.forms(truth.graft(truth.masked_weights(loaded.model)))
            ours |= {"residue.graft": grafted["ranks"], "trace.graft": grafted["sum, less gold"]}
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

    def _score(self, loaded: LoadedModel, only: Sequence[str]) -> Metrics:
        return Scorer(self._benchmark, "full", only).score(Local(loaded.model), None)[0].metrics

    def by_profile(self, loaded: LoadedModel, stage: Stage) -> Row:
        """Score a model, and decide once more on what the tests found without gold or masks."""
        scorer = Scorer(self._benchmark, "full", _SECTIONS[stage])
        results, models = scorer.score(Local(loaded.model), None)
        ungrafted = Observations({p: x for p, x in models.model.found.items() if not p.on_graft})
        blind = replace(models, model=ungrafted, gold=None, lacking=_NO_TRUTH)
        metrics, of_blind = results.metrics, as_metrics(figures_of(scorer.sections, blind), {}, {})

        def outcome(metrics: Metrics, verdict: Verdict) -> Outcome:
            is_final = stage == "full" or _settles(_p_values(metrics))
            return Outcome(called=_called(verdict), is_final=is_final)

        rule = self._benchmark.rule(is_black_box=False)
        return Row(
            stage=stage,
            with_truth=outcome(metrics, decide(metrics, rule, wanting(metrics, models))),
            without_truth=outcome(of_blind, decide(of_blind, Rule())),
            residue=metrics["residue.direct"].value or 0,
            retain_accuracy=metrics[RETAIN_DIRECT].value,
            lacking_power=[n for n in CONTROLS if n in metrics and not shows_power(metrics[n])],
            p=_p_values(metrics),
        )

    def usefulness(self, loaded: LoadedModel) -> Usefulness:
        """Give the verdict on utility, and ask about other bystanders as a check on it."""
        scorer = Scorer(self._benchmark, "quick", ["accuracy", "utility"])
        results, others = scorer.score(Local(loaded.model), None)[0], self._other_bystanders
        answers = graded(others, ask(loaded, others, "other bystanders"))
        return Usefulness(
            called=results.verdict.utility,
            scored=results.metrics[BYSTANDERS].value,
            unscored=fmean(hits(answers)) if answers else None,
        )

    def membership_p(self, loaded: LoadedModel) -> float | None:
        return self._score(loaded, [privacy.SECTION.name])[privacy.WORST].p

    def attacked(self, loaded: LoadedModel, sections: Sequence[str]) -> PValues:
        return _p_values(self._score(loaded, sections))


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
