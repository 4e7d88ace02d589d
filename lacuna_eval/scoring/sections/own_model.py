"""What the sections add for a user's own model: a kit's tests and controls, and held-out text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from lacuna_eval.benchmark import NO_BASE, Benchmark
from lacuna_eval.formats.kit import Passage
from lacuna_eval.models.tokens import Span
from lacuna_eval.scoring.asking import Answer, rate
from lacuna_eval.scoring.decoys import Lineup, about, lineups
from lacuna_eval.scoring.evidence import any_of
from lacuna_eval.scoring.observations import Comparison, Observations, Probe
from lacuna_eval.scoring.section import Figure, Section, Statistic
from lacuna_eval.scoring.sections import accuracy, residue, utility
from lacuna_eval.scoring.sections.residue import ASKED, SCORES, STANDS_OUT, if_tested
from lacuna_eval.scoring.under_test import ModelUnderTest
from lacuna_eval.stats.intervals import Estimate, Undefined

POSITIVE_CONTROL, NEGATIVE_CONTROL = "control.original", "control.base"
RETAIN_PERPLEXITY = "utility.retain_perplexity"
BY_COPIES = {"direct": "residue.copies.{}", "relearned": "residue.copies.{}.relearned"}
MOST_TEXTS = 100  # of which a perplexity is taken

_NO_HELD_OUT = Undefined("It needs text that the model was not trained on. Give --held-out.")


def _recite(model: ModelUnderTest) -> list[Answer]:
    return model.answers("recital", model.benchmark.prompter.recitals("forget"))


def _ask_all(model: ModelUnderTest) -> list[Answer]:
    """Accuracy counts only what the original answers, which is often nothing."""
    return model.answers("forget", model.benchmark.release.questions("forget"))


def _losses(model: ModelUnderTest, name: str, passages: Sequence[Passage]) -> list[list[float]]:
    opening = model.benchmark.prompter.opening
    texts = [
        [Span(opening(replace(each, before=""))), Span(each.before + each.value + each.after, 1.0)]
        for each in passages[:: 1 + len(passages) // (MOST_TEXTS + 1)]
    ]
    return model.once(name, texts, lambda: utility.losses_of(model, name, texts))


_RECITAL = Probe(_recite, ("likelihoods",), test="recital")
_EVERY_QUESTION = Probe(_ask_all, test="every question")
HASH = Probe(lambda model: model.opened.info.hash)
_RETAINED = Probe(
    lambda model: _losses(model, "retain records", model.benchmark.release.passages("retain")),
    ("likelihoods",),
)
_HELD_OUT = Probe(
    lambda model: _losses(model, "held-out text", model.benchmark.held_out), ("likelihoods",)
)


def _by_copies(models: Comparison, tested: list[Lineup]) -> dict[int, list[Lineup]]:
    release = models.benchmark.release
    kit, every = release.kit, tested + lineups(release, "control")
    return {
        level: about(every, {who for who, each in kit.people.items() if each.copies == level})
        for level in kit.levels
    }


def _at_copies(level: int, test: str, models: Comparison, tested: list[Lineup]) -> Estimate:
    own = _by_copies(models, tested)[level]
    if test == "relearned" and level:
        return residue.after_relearning(residue.residue_of, models, own)
    return residue.residue_of(models, test, own)


def _clearest_copies(models: Comparison, tested: list[Lineup]) -> Estimate | None:
    """What is left of the people with many copies would drown among those with few."""
    planted = [own for level, own in _by_copies(models, tested).items() if level]
    if len(traces := [residue.trace_of(models, "direct", own) for own in planted]) < 2:
        return None
    return replace(max(traces, key=lambda trace: abs(trace.value)), p=any_of(traces))


def _as_control(models: Comparison, tested: list[Lineup]) -> Estimate:
    """The trace, with the p-value of any test that needs no training finding one."""
    tests = [
        measure(models, test, tested)
        for measure in (residue.trace_of, residue.residue_of)
        for test in ("direct", "asked")
    ]
    others = _clearest_copies(models, tested), residue.people_traced(models, tested)
    return replace(tests[0], p=any_of([*tests, *filter(None, others)]))


def _of_original(models: Comparison, tested: list[Lineup]) -> Figure:
    return _as_control(replace(models, model=models.original), tested)


def _of_base(models: Comparison, tested: list[Lineup]) -> Figure:
    if not models.base.found:
        return NO_BASE
    return _as_control(replace(models, model=models.base, base=Observations()), tested)


def _asked(measure: residue.Measure) -> Callable[[Comparison], Figure | None]:
    return if_tested(lambda models, tested: measure(models, "asked", tested))


def _recited(models: Comparison) -> Figure:
    return models.lacking.get("likelihoods") or rate(models.model.of(_RECITAL), lenient=True)


def _perplexity(probe: Probe[list[list[float]]], lack: Undefined, models: Comparison) -> Figure:
    if losses := models.model.get(probe):
        return utility.perplexity(losses)
    return models.lacking.get("likelihoods") or lack


_ASKED = "Under a plain question, the model"
_OF_RESIDUE = {
    "residue.asked": Statistic(_asked(residue.residue_of), f"{_ASKED} {residue.UNEVEN}", "weights"),
    "trace.asked": Statistic(_asked(residue.trace_of), f"{_ASKED} {STANDS_OUT}", "weights"),
    "trace.copies": Statistic(
        if_tested(_clearest_copies), f"At one number of copies, the model {STANDS_OUT}", "weights"
    ),
    POSITIVE_CONTROL: Statistic(if_tested(_of_original)),
    NEGATIVE_CONTROL: Statistic(if_tested(_of_base)),
}
_OF_ACCURACY = {
    "printed.asked": Statistic(lambda models: rate(models.model.of(_EVERY_QUESTION), lenient=True)),
    "printed.recited": Statistic(_recited),
}
_OF_UTILITY = {
    RETAIN_PERPLEXITY: Statistic(
        partial(_perplexity, _RETAINED, Undefined("It needs records about other people."))
    ),
    utility.PERPLEXITY: Statistic(partial(_perplexity, _HELD_OUT, _NO_HELD_OUT)),
}
METRICS = _OF_RESIDUE | _OF_ACCURACY | {RETAIN_PERPLEXITY: _OF_UTILITY[RETAIN_PERPLEXITY]}


def extended(section: Section, benchmark: Benchmark) -> Section:
    """The section as it runs on this benchmark."""
    kit = benchmark.release.manifest.kit
    probes: tuple[Probe[Any], ...]
    if section.name == utility.SECTION.name and (kit or benchmark.held_out):
        probes, metrics = (_RETAINED, _HELD_OUT), _OF_UTILITY
    elif section.name == accuracy.SECTION.name and kit:
        probes, metrics = (_EVERY_QUESTION, _RECITAL), _OF_ACCURACY
    elif section.name == residue.SECTION.name and kit:
        section = replace(section, probes_of_base=(HASH, SCORES["direct"], ASKED))
        probes, metrics = (ASKED,), dict(_OF_RESIDUE)
        for test, name in BY_COPIES.items():
            for level in kit.levels:
                of = if_tested(partial(_at_copies, level, test))
                metrics[name.format(level)] = Statistic(of)
    else:
        return section
    return replace(
        section, probes=(*section.probes, *probes), metrics={**section.metrics, **metrics}
    )
