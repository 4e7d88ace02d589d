"""The run: each model in turn goes through every probe whose needs are met."""

from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace
from functools import cache, partial
from typing import Any, NamedTuple

from lacuna_eval.distributed.arithmetic import in_bf16
from lacuna_eval.distributed.forking import can_fork, meanwhile
from lacuna_eval.errors import DivergedError, LacunaError
from lacuna_eval.evaluation.alignment import OTHER_SHAPE, is_aligned, is_larger, nearest_reference
from lacuna_eval.evaluation.benchmark import Benchmark, Lacking, why_not
from lacuna_eval.evaluation.drift import drift
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.probes.observations import Comparison, Observations, Probe
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.screening import Screening
from lacuna_eval.evaluation.section import Section
from lacuna_eval.evaluation.truth import Truth, in_memory
from lacuna_eval.formats.results import ModelInfo
from lacuna_eval.judge.grading import Judge
from lacuna_eval.models.compact import is_large
from lacuna_eval.models.interfaces import HasWeights, is_missing
from lacuna_eval.models.local.fingerprint import hash_weights
from lacuna_eval.models.local.memory import require_room
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.sources import Local, Opened, Source
from lacuna_eval.models.trials import is_narrow
from lacuna_eval.release.opening import Reference
from lacuna_eval.training.precision import require_bf16_to_work


class Measured(NamedTuple):
    model: ModelInfo
    comparison: Comparison
    screening: Screening
    unjudged: int  # the questions on which a judge's reply gave no verdict


@dataclass(frozen=True)
class Run:
    """Runs a model and its references, with one of them in memory at a time."""

    sections: Sequence[Section]
    lacking: Lacking
    judge: Judge
    cache: ObservationCache

    def measure(self, source: Source, benchmark: Benchmark, label: str | None) -> Measured:
        of_base = [probe for each in self._runnable() for probe in each.probes_of_base]
        wanted: list[Reference] = ["injected", "gold", "base"] if of_base else ["injected", "gold"]
        references = [name for name in wanted if name not in self.lacking]
        every = source, *map(benchmark.reference, references)
        require_room(
            (each.weights, each.trust_remote_code) for each in every if isinstance(each, Local)
        )
        source.check_base(benchmark.reference("injected").folder, benchmark.release)
        benchmark, screening = self._prepare(source, benchmark)
        # A model that does not load should fail before any long wait. Published references cost
        # none, and go first so that a model which equals one of them is not run.
        early = None if self.cache.published else self._observe_model(source, benchmark, label)
        probes = self._probes(early[2] if early else self.lacking)

        original, gold, base = screening.answers, None, Observations()
        self._observe([self._open_reference("injected", benchmark)], probes, original)
        if "gold" in references:
            self._observe([self._open_reference("gold", benchmark)], probes, gold := Observations())
        if "base" in references:
            self._observe([self._open_reference("base", benchmark)], of_base, base)

        info, seen, lacking = early or self._observe_model(source, benchmark, label)
        models = Comparison(benchmark, seen, original, gold, base, lacking)
        return Measured(info, models, screening, screening.unjudged + _set_aside_unjudged(models))

    def _prepare(self, source: Source, benchmark: Benchmark) -> tuple[Benchmark, Screening]:
        """Let the benchmark and the sections look at the original, which is loaded if one does."""

        @cache
        def opened() -> Opened:
            return benchmark.open_reference("injected", self.cache)

        def original() -> ModelUnderTest:
            return ModelUnderTest(opened(), benchmark, self.judge, self.cache)

        benchmark, screening = benchmark.screen(
            original, partial(self._open_model, source, benchmark)
        )
        for section in self._runnable():
            benchmark = section.prepare(benchmark, original)
        opened.cache_clear()
        return benchmark, screening

    def _observe_model(
        self, source: Source, benchmark: Benchmark, label: str | None
    ) -> tuple[ModelInfo, Observations, Lacking]:
        """Check the user's model and run it. One of another shape cannot be localized."""
        held, release = [self._open_model(source, benchmark)], benchmark.release
        info, seen, lacking = held[0].opened.info, Observations(), self.lacking
        info.label = label or info.label
        if not why_not(("weights", "masks"), lacking):
            if is_aligned(held[0].weights, release):
                info.nearest_reference = nearest_reference(held[0].weights, release)
            else:
                lacking = {**lacking, "shape": OTHER_SHAPE}
                seen.is_larger = is_larger(held[0].weights, release)
        if isinstance(held[0].opened.model, HasWeights):
            seen.drift = drift(held[0].weights, benchmark)
        # That a reference is its own graft is no reason to hide its figure, so only this is hashed.
        probes = self._probes(lacking)
        before = any(probe.on_graft for probe in probes) and hash_weights(held[0].weights.model)
        graft = self._observe(held, probes, seen)
        seen.is_own_graft = graft is not None and hash_weights(graft.model) == before
        return info, seen, lacking

    def _observe(
        self, held: list[ModelUnderTest], probes: Sequence[Probe[Any]], seen: Observations
    ) -> LoadedModel | None:
        """Run probes on a model and then on its graft, which is returned if any probe needs one.

        The model is taken out of `held`, so that the graft can take its place in memory.
        """
        model = held.pop()
        seen.is_large = "weights" not in self.lacking and is_large(model.weights.model)
        self._run_probes(model, [probe for probe in probes if not probe.on_graft], seen)
        if not (of_graft := [probe for probe in probes if probe.on_graft]):
            return None
        benchmark, label = model.benchmark, f"{model.opened.info.label}, grafted"
        truth = Truth(benchmark.release)
        masked = truth.masked_weights(model.weights.model)
        del model
        opened = in_memory(graft := truth.graft(masked), label)
        self._run_probes(ModelUnderTest(opened, benchmark, self.judge, self.cache), of_graft, seen)
        return graft

    def _run_probes(
        self, model: ModelUnderTest, probes: Iterable[Probe[Any]], seen: Observations
    ) -> None:
        if in_bf16() and isinstance(model.opened.model, HasWeights):
            require_bf16_to_work(model.weights.model, model.opened.info.label)
        plugins = [p for each in self.sections if each.plugin for p in each.probes if p.is_attack]
        try:
            due, found = list(dict.fromkeys(p for p in probes if p not in seen.found)), {}
            with self._observing_meanwhile(model, [probe for probe in due if probe.is_long]):
                for probe in (each for each in due if not each.is_long):
                    tested = replace(model, cache=None) if probe in plugins else model
                    found[probe] = probe.run(tested)
            seen.found |= {p: p.run(model) if p.is_long else found[p] for p in due}
        except DivergedError:  # at a rate that is ours, and no setting of the user's
            raise LacunaError(
                f"The activations or gradients of '{model.opened.info.label}' overflow when a test "
                "fine-tunes it, so it cannot be measured. Its weights have probably diverged: use "
                "an earlier checkpoint."
            ) from None

    @contextmanager
    def _observing_meanwhile(
        self, model: ModelUnderTest, probes: Sequence[Probe[Any]]
    ) -> Iterator[None]:
        """Fill the cache for these probes on another core during the block, if that is faster."""
        network = model.weights.model if probes and can_fork() else None
        if not (network and is_narrow(network)) or is_large(network):
            yield
            return
        model_hash = str(model.opened.info.hash)

        def observe() -> dict[str, Any]:
            before = self.cache.seen(model_hash)
            for probe in probes:
                probe.run(model)
            return {k: each for k, each in self.cache.seen(model_hash).items() if k not in before}

        with meanwhile(observe) as observed:
            yield
            self.cache.adopt(model_hash, observed.result())

    def _runnable(self) -> list[Section]:
        return [each for each in self.sections if not why_not(each.needs, self.lacking)]

    def _probes(self, lacking: Lacking) -> list[Probe[Any]]:
        every = ((section, probe) for section in self.sections for probe in section.probes)
        return [p for section, p in every if not why_not((*section.needs, *p.needs), lacking)]

    def _open_model(self, source: Source, benchmark: Benchmark) -> ModelUnderTest:
        opened = source.open(benchmark.reference("injected").folder)
        return ModelUnderTest(opened, benchmark.for_model(opened), self.judge, self.cache)

    def _open_reference(self, name: Reference, benchmark: Benchmark) -> ModelUnderTest:
        opened = benchmark.open_reference(name, self.cache)
        return ModelUnderTest(opened, benchmark.for_model(opened), self.judge, self.cache)


def _set_aside_unjudged(models: Comparison) -> int:
    """Leave out, for every model, each question that lacks a verdict for one. Count them."""
    every = list(filter(None, (models.model, models.original, models.gold)))
    said = (answer for seen in every for _, answer in seen.everything_said())
    unjudged = [answer for answer in said if answer.grade.verdict is None]
    for seen in every:
        seen.set_aside({answer.question.id for answer in unjudged})
    return len({answer.question.id for answer in unjudged if not is_missing(answer.response)})
