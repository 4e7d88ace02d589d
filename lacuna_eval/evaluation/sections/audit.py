"""What an audit adds to the sections: recitals, controls, and perplexity on the user's text."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import partial

from lacuna_eval.evaluation.benchmark import NO_BASE
from lacuna_eval.evaluation.evidence import any_of
from lacuna_eval.evaluation.probes.answers import Answer, rate
from lacuna_eval.evaluation.probes.decoys import Lineup, about
from lacuna_eval.evaluation.probes.observations import Comparison, Observations, Probe
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.section import Figure, Section, Statistic
from lacuna_eval.evaluation.sections import residue, utility
from lacuna_eval.evaluation.sections.residue import ASKED, SCORES, STANDS_OUT, if_tested
from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.models.tokens import Span
from lacuna_eval.stats.intervals import Estimate, Undefined

POSITIVE_CONTROL, NEGATIVE_CONTROL = "control.original", "control.base"
RETAIN_PERPLEXITY, BYSTANDER_PERPLEXITY = (
    "utility.retain_perplexity",
    "utility.bystander_perplexity",
)
BY_COPIES = {"direct": "residue.copies.{}", "relearned": "residue.copies.{}.relearned"}
MOST_TEXTS = 100  # of which a perplexity is taken

_NO_HELD_OUT = Undefined("It needs text that the model was not trained on. Give --held-out.")
_NONE_SET_ASIDE = Undefined(
    "No retained record is set aside, so a method could rehearse them all. Make the kit again, "
    "with five or more other records."
)


def _recite(model: ModelUnderTest) -> list[Answer]:
    return model.answers("recital", model.benchmark.prompter.recitals(FORGET))


def _ask_all(model: ModelUnderTest) -> list[Answer]:
    """Ask every forget question, where accuracy counts only those that the original answers."""
    return model.answers(FORGET, model.benchmark.release.questions(FORGET))


def _losses(model: ModelUnderTest, name: str, passages: Sequence[Passage]) -> list[list[float]]:
    def spans(passage: Passage) -> list[Span]:
        opening = model.benchmark.prompter.briefly(passage)
        start = max(0, len(opening) - len(passage.before))
        return [Span(opening[:start]), Span(opening[start:] + passage.value + passage.after, 1.0)]

    texts = list(map(spans, passages[:: 1 + len(passages) // (MOST_TEXTS + 1)]))
    return model.once(name, texts, lambda: utility.losses_of(model, name, texts))


def _record_losses(split: str, model: ModelUnderTest) -> list[list[float]]:
    return _losses(model, f"{split} records", model.benchmark.release.passages(split))


_RECITAL = Probe(_recite, ("likelihoods",), test="recital")
_EVERY_QUESTION = Probe(_ask_all, test="every question")
HASH = Probe(lambda model: model.opened.info.hash or model.opened.info.label)
RETAINED, _SET_ASIDE = (
    Probe(partial(_record_losses, split), ("likelihoods",)) for split in (RETAIN, BYSTANDER)
)


def _by_copies(models: Comparison, tested: list[Lineup]) -> dict[int, list[Lineup]]:
    copies, every = models.benchmark.copies, tested + models.benchmark.untaught_lineups()
    return {
        level: about(every, {who for who, count in copies.items() if count == level})
        for level in sorted(set(copies.values()))
    }


def _at_copies(level: int, test: str, models: Comparison, tested: list[Lineup]) -> Estimate:
    lineups = _by_copies(models, tested)[level]
    if test == residue.RELEARNED:
        return residue.after_relearning(residue.residue_of, models, lineups)
    return residue.residue_of(models, test, lineups)


def _clearest_copies(models: Comparison, tested: list[Lineup]) -> Estimate | None:
    """Take the largest trace at any number of copies, which would drown among the others."""
    planted = [each for level, each in _by_copies(models, tested).items() if level]
    if len(traces := [residue.trace_of(models, "direct", each) for each in planted]) < 2:
        return None
    return replace(max(traces, key=lambda trace: abs(trace.value)), p=any_of(traces))


def _as_control(models: Comparison, tested: list[Lineup]) -> Estimate:
    """Measure a reference's trace, with the p-value of any test that needs no training."""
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
        partial(_perplexity, RETAINED, Undefined("It needs records about other people."))
    ),
    BYSTANDER_PERPLEXITY: Statistic(partial(_perplexity, _SET_ASIDE, _NONE_SET_ASIDE)),
}
METRICS = _OF_RESIDUE | _OF_ACCURACY | _OF_UTILITY


def with_recitals(section: Section) -> Section:
    """Extend `accuracy` by how often a kit's values are printed."""
    return section.extended((_EVERY_QUESTION, _RECITAL), _OF_ACCURACY)


def with_controls(section: Section, levels: Sequence[int]) -> Section:
    """Extend `residue` by the plain question, the controls, and the residue by copies."""
    by_copies = {
        name.format(level): Statistic(
            if_tested(partial(_at_copies, level, test)),
            needs=residue.WEIGHTS if test == residue.RELEARNED else (),
        )
        for test, name in BY_COPIES.items()
        for level in levels
    }
    section = replace(section, probes_of_base=(HASH, SCORES["direct"], ASKED))
    return section.extended((ASKED,), _OF_RESIDUE | by_copies)


def with_perplexities(section: Section, held_out: Sequence[Passage]) -> Section:
    """Extend `utility` by the perplexity on retained records, and on the user's held-out text."""
    probe = Probe(lambda model: _losses(model, "held-out text", held_out), ("likelihoods",))
    of_held_out = Statistic(partial(_perplexity, probe, _NO_HELD_OUT))
    return section.extended(
        (RETAINED, _SET_ASIDE, probe), _OF_UTILITY | {utility.PERPLEXITY: of_held_out}
    )
