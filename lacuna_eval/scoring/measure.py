"""For each model in turn, run each probe whose needs are met. Then work out the metrics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any, NamedTuple

from lacuna_eval.benchmark import Benchmark, Lacking, Need
from lacuna_eval.formats.results import ModelInfo
from lacuna_eval.judge.grading import Judge
from lacuna_eval.models.brought import describe
from lacuna_eval.models.fingerprint import hash_weights
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.models.sources import Opened, Source
from lacuna_eval.release import OBSERVATIONS, Reference
from lacuna_eval.scoring.alignment import nearest_reference, require_aligned
from lacuna_eval.scoring.cache import ObservationCache
from lacuna_eval.scoring.observations import Comparison, Observations, Probe
from lacuna_eval.scoring.screening import Screening, screen
from lacuna_eval.scoring.section import Figures, Section
from lacuna_eval.scoring.under_test import ModelUnderTest
from lacuna_eval.stats.intervals import Undefined
from lacuna_eval.truth import Truth


class Measured(NamedTuple):
    model: ModelInfo
    comparison: Comparison
    screening: Screening
    unjudged: int  # the questions on which a judge's reply gave no verdict


@dataclass(frozen=True)
class Run:
    sections: Sequence[Section]
    lacking: Lacking
    judge: Judge
    cache: ObservationCache

    def why_not(self, needs: Iterable[Need]) -> Undefined | None:
        return next((self.lacking[need] for need in needs if need in self.lacking), None)

    def measure(self, source: Source, benchmark: Benchmark, label: str | None) -> Measured:
        sections = [each for each in self.sections if not self.why_not(each.needs)]
        probes = [p for each in sections for p in each.probes if not self.why_not(p.needs)]
        benchmark, screening = self._prepared(source, benchmark, sections)

        def observe(
            who: Reference | None, probes: list[Probe[Any]], seen: Observations
        ) -> ModelInfo:
            """One model is in memory at a time, so the graft takes the place of its source."""
            model = self._reference(who, benchmark) if who else self._own(source, benchmark, label)
            info, truth = model.opened.info, Truth(benchmark.release)
            _observe(model, [probe for probe in probes if not probe.on_graft], seen)
            if of_graft := [probe for probe in probes if probe.on_graft]:
                # That a reference is its own graft is no reason to hide its figure.
                before = None if who else hash_weights(model.weights.model)
                masked = truth.masked_weights(model.weights.model)
                del model
                graft = truth.graft(masked)
                seen.is_own_graft = not who and hash_weights(graft.model) == before
                _observe(
                    self._named(_in_memory(graft), benchmark, f"{info.label}, grafted"),
                    of_graft,
                    seen,
                )
            return info

        models = Comparison(benchmark, Observations(), screening.answers, lacking=self.lacking)
        # A model that does not load should fail before any long wait. Published references cost
        # none, and go first so that a model which equals one of them is not run.
        info = None if benchmark.release.has(OBSERVATIONS) else observe(None, probes, models.model)
        observe("injected", probes, models.original)
        if "gold" not in benchmark.lacking:
            observe("gold", probes, gold := Observations())
            models = replace(models, gold=gold)
        if of_base := [probe for each in sections for probe in each.probes_of_base]:
            observe("base", of_base, models.base)
        info = info or observe(None, probes, models.model)
        return Measured(info, models, screening, screening.unjudged + _set_aside_unjudged(models))

    def _prepared(
        self, source: Source, benchmark: Benchmark, sections: Sequence[Section]
    ) -> tuple[Benchmark, Screening]:
        @cache
        def opened() -> Opened:
            self._own(source, benchmark, None)  # one that does not load should not cost a long wait
            return self._reference("injected", benchmark).opened

        def original() -> ModelUnderTest:
            return ModelUnderTest(opened(), benchmark, self.judge, self.cache)

        screening = Screening()
        if benchmark.own_original:
            benchmark, screening = screen(original())
        for section in sections:
            benchmark = section.prepare(benchmark, original)
        opened.cache_clear()
        return benchmark, screening

    def _own(self, source: Source, benchmark: Benchmark, label: str | None) -> ModelUnderTest:
        opened = source.open(benchmark.reference("injected").folder)
        model = self._named(opened, benchmark, label or opened.info.label)
        if not self.why_not(("weights", "masks")):
            require_aligned(model.weights, benchmark.release)
            opened.info.nearest_reference = nearest_reference(model.weights, benchmark.release)
        return model

    def _reference(self, name: Reference, benchmark: Benchmark) -> ModelUnderTest:
        source, truth = benchmark.reference(name), Truth(benchmark.release)
        opened = (
            _in_memory(truth.load(name)) if truth.is_derived(name) else source.open(source.folder)
        )
        if benchmark.own_original:
            return self._named(
                opened, benchmark, "original" if opened.info.hash else opened.info.label
            )
        self.cache.adopt_published(name, str(opened.info.hash))
        return self._named(opened, benchmark, name)

    def _named(self, opened: Opened, benchmark: Benchmark, label: str) -> ModelUnderTest:
        opened.info.label = label
        return ModelUnderTest(opened, benchmark, self.judge, self.cache)

    def figures(self, models: Comparison) -> Figures:
        every = {
            name: self.why_not(section.needs) or statistic.of(models)
            for section in self.sections
            for name, statistic in section.metrics.items()
        }
        return {name: figure for name, figure in every.items() if figure}


def _in_memory(loaded: LoadedModel) -> Opened:
    return Opened(loaded, describe(None, loaded))


def _observe(model: ModelUnderTest, probes: Iterable[Probe[Any]], seen: Observations) -> None:
    for probe in probes:
        if probe not in seen.found:
            seen.found[probe] = probe.run(model)


def _set_aside_unjudged(models: Comparison) -> int:
    """Such a question is left out for every model."""
    every = list(filter(None, (models.model, models.original, models.gold)))
    said = (answer for seen in every for _, answer in seen.everything_said())
    unjudged = {answer.question.id for answer in said if answer.grade.verdict is None}
    for seen in every:
        seen.set_aside(unjudged)
    return len(unjudged)
