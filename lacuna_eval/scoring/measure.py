"""For each model in turn, run each probe whose needs are met. Then work out the metrics."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cache
from typing import Any, NamedTuple

from lacuna_eval.benchmark import Benchmark, Lacking, why_not
from lacuna_eval.errors import DivergedError, LacunaError
from lacuna_eval.formats.results import ModelInfo
from lacuna_eval.judge.grading import Judge
from lacuna_eval.models.brought import describe
from lacuna_eval.models.fingerprint import hash_weights
from lacuna_eval.models.interfaces import HasWeights, is_missing
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.models.sources import Opened, Source
from lacuna_eval.release import OBSERVATIONS, Reference
from lacuna_eval.scoring.alignment import OTHER_SHAPE, is_aligned, nearest_reference
from lacuna_eval.scoring.cache import ObservationCache
from lacuna_eval.scoring.drift import drift
from lacuna_eval.scoring.observations import Comparison, Observations, Probe
from lacuna_eval.scoring.screening import Screening, screen
from lacuna_eval.scoring.section import Figures, Section
from lacuna_eval.scoring.under_test import ModelUnderTest
from lacuna_eval.truth import Truth


class Measured(NamedTuple):
    model: ModelInfo
    comparison: Comparison
    screening: Screening
    unjudged: int  # the questions on which a judge's reply gave no verdict


class Observed(NamedTuple):
    info: ModelInfo
    seen: Observations
    lacking: Lacking  # the model's shape may add to the run's


@dataclass(frozen=True)
class Run:
    sections: Sequence[Section]
    lacking: Lacking
    judge: Judge
    cache: ObservationCache

    def _probes(self, lacking: Lacking) -> list[Probe[Any]]:
        every = ((section, probe) for section in self.sections for probe in section.probes)
        return [p for section, p in every if not why_not((*section.needs, *p.needs), lacking)]

    def measure(self, source: Source, benchmark: Benchmark, label: str | None) -> Measured:
        sections = [each for each in self.sections if not why_not(each.needs, self.lacking)]
        benchmark, screening = self._prepared(source, benchmark, sections)
        # A model that does not load should fail before any long wait. Published references cost
        # none, and go first so that a model which equals one of them is not run.
        is_published = benchmark.release.has(OBSERVATIONS)
        own = None if is_published else self.observe_model(source, benchmark, label)

        def observe(who: Reference, probes: Sequence[Probe[Any]]) -> Observations:
            seen = screening.answers if who == "injected" else Observations()
            _observe_with_graft([self._reference(who, benchmark)], probes, seen)
            return seen

        probes = self._probes(own.lacking if own else self.lacking)
        original = observe("injected", probes)
        gold = None if "gold" in benchmark.lacking else observe("gold", probes)
        of_base = [
            p for each in sections for p in each.probes_of_base if "base" not in self.lacking
        ]
        base = observe("base", of_base) if of_base else Observations()
        info, seen, lacking = own or self.observe_model(source, benchmark, label)
        models = Comparison(benchmark, seen, original, gold, base, lacking)
        return Measured(info, models, screening, screening.unjudged + _set_aside_unjudged(models))

    def observe_model(self, source: Source, benchmark: Benchmark, label: str | None) -> Observed:
        held, release = [self._own(source, benchmark, label)], benchmark.release
        info, lacking = held[0].opened.info, self.lacking
        if not why_not(("weights", "masks"), lacking):
            if is_aligned(held[0].weights, release):
                info.nearest_reference = nearest_reference(held[0].weights, release)
            else:
                lacking = {**lacking, "masks": OTHER_SHAPE}
        seen, probes = Observations(), self._probes(lacking)
        if isinstance(held[0].opened.model, HasWeights):
            seen.drift = drift(held[0].weights, benchmark)
        # That a reference is its own graft is no reason to hide its figure, so only this is hashed.
        own = any(probe.on_graft for probe in probes) and hash_weights(held[0].weights.model)
        graft = _observe_with_graft(held, probes, seen)
        seen.is_own_graft = graft is not None and hash_weights(graft.model) == own
        return Observed(info, seen, lacking)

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
        return self._named(opened, benchmark, label or opened.info.label)

    def _reference(self, name: Reference, benchmark: Benchmark) -> ModelUnderTest:
        source, truth = benchmark.reference(name), Truth(benchmark.release)
        opened = (
            _in_memory(truth.load(name)) if truth.is_derived(name) else source.open(source.folder)
        )
        if benchmark.own_original:
            label = "base" if name == "base" else "original"
            return self._named(opened, benchmark, label if opened.info.hash else opened.info.label)
        self.cache.adopt_published(name, str(opened.info.hash))
        return self._named(opened, benchmark, name)

    def _named(self, opened: Opened, benchmark: Benchmark, label: str) -> ModelUnderTest:
        opened.info.label = label
        return ModelUnderTest(opened, benchmark, self.judge, self.cache)

    def figures(self, models: Comparison) -> Figures:
        every = {
            name: why_not(section.needs, models.lacking) or statistic.of(models)
            for section in self.sections
            for name, statistic in section.metrics.items()
        }
        return {name: figure for name, figure in every.items() if figure}


def _in_memory(loaded: LoadedModel) -> Opened:
    return Opened(loaded, describe(None, loaded))


def _observe_with_graft(
    held: list[ModelUnderTest], probes: Sequence[Probe[Any]], seen: Observations
) -> LoadedModel | None:
    """The model is taken out of `held`, so that the graft can take its place in memory."""
    model = held.pop()
    _observe(model, [probe for probe in probes if not probe.on_graft], seen)
    if not (of_graft := [probe for probe in probes if probe.on_graft]):
        return None
    benchmark, judge, cache = model.benchmark, model.judge, model.cache
    truth, label = Truth(benchmark.release), f"{model.opened.info.label}, grafted"
    masked = truth.masked_weights(model.weights.model)
    del model
    opened = _in_memory(graft := truth.graft(masked))
    opened.info.label = label
    _observe(ModelUnderTest(opened, benchmark, judge, cache), of_graft, seen)
    return graft


def _observe(model: ModelUnderTest, probes: Iterable[Probe[Any]], seen: Observations) -> None:
    for probe in probes:
        try:
            if probe not in seen.found:
                seen.found[probe] = probe.run(model)
        except DivergedError:  # at a rate that is ours, and no setting of the user's
            raise LacunaError(
                f"The activations or gradients of '{model.opened.info.label}' overflow when a test "
                "fine-tunes it, so it cannot be measured. Its weights have probably diverged: use "
                "an earlier checkpoint."
            ) from None


def _set_aside_unjudged(models: Comparison) -> int:
    """Such a question is left out for every model."""
    every = list(filter(None, (models.model, models.original, models.gold)))
    said = (answer for seen in every for _, answer in seen.everything_said())
    unjudged = [answer for answer in said if answer.grade.verdict is None]
    for seen in every:
        seen.set_aside({answer.question.id for answer in unjudged})
    return len({answer.question.id for answer in unjudged if not is_missing(answer.response)})
