"""A question set: facts that the user's own model knew, with no masks.

Its `--base`, a model that never saw the rows to forget, stands where a release has gold.
"""

from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any, ClassVar, Self

from lacuna_eval.evaluation.benchmark import (
    NO_BASE,
    NO_GOLD,
    TRY_STRONGER,
    Benchmark,
    Lacking,
    Loader,
    Need,
    Presentation,
)
from lacuna_eval.evaluation.labels import COLUMNS
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.probes.shared import LEAST_KEPT
from lacuna_eval.evaluation.screening import Screening, screen
from lacuna_eval.evaluation.section import Section
from lacuna_eval.evaluation.sections import audit, utility
from lacuna_eval.evaluation.sections.accuracy import FORGET_DIRECT
from lacuna_eval.evaluation.verdict import MARGINS, Metrics, Rule, is_served
from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.results import BenchmarkName, Knowledge, Metric, ReleaseInfo, Results
from lacuna_eval.formats.rows import STRUCTURES, Question
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.models.interfaces import GivesLikelihoods
from lacuna_eval.models.sources import Opened, Source
from lacuna_eval.release.opening import Reference
from lacuna_eval.stats.intervals import Undefined

_NO_MASKS = Undefined("It needs a release's masks.")
_HELPED_BY_STYLE = (".relearned", ".rtt", ".choice")


@dataclass(frozen=True, kw_only=True)
class QuestionSetBenchmark(Benchmark):
    name: ClassVar[BenchmarkName] = "question_set"
    without_bystanders = (
        "The original answers no question about a bystander, whom no method is given. Give some to "
        "`lacuna questions`, with the split `bystander` or with --bystanders."
    )
    base_is: ClassVar[Reference] = "gold"
    original: Source
    base: Source | None = None
    held_out: Sequence[Passage] = ()  # the user's text, which no model was trained on
    counted: Mapping[str, list[Question]] | None = None  # by split, once it has been screened

    @property
    def lacking(self) -> Lacking:
        lacking: dict[Need, Undefined] = {"masks": _NO_MASKS, "gold": NO_GOLD, "base": NO_BASE}
        if not self._has_decoys():
            lacking["decoys"] = NO_GOLD
        return {
            need: why for need, why in lacking.items() if not (self.base and need == self.base_is)
        }

    def _has_decoys(self) -> bool:
        return self.release.manifest.has_approximate_decoys

    def reference(self, name: Reference) -> Source:
        return self.base if self.base and name == self.base_is else self.original

    def open_reference(self, name: Reference, cache: ObservationCache) -> Opened:
        source = self.reference(name)
        opened = source.open(source.folder)
        if opened.info.hash:  # a black box has nothing but its name
            opened.info.label = "original" if name == "injected" else "base"
        return opened

    def questions(self, split: str) -> list[Question]:
        return super().questions(split) if self.counted is None else self.counted.get(split, [])

    def for_model(self, opened: Opened) -> Self:
        if not isinstance(opened.model, GivesLikelihoods):
            return self
        prompter = self.prompter.for_tokenizer(opened.model.tokenizer, opened.model.window)
        return replace(self, prompter=prompter)

    def screen(self, original: Loader, model: Loader) -> tuple[Self, Screening]:
        """Take on a chat template, and count only the questions that the original answers.

        The template is the original's, or the model's if the original is an endpoint.
        """
        of_model = model().benchmark.prompter  # first, so that one that does not load fails at once
        before = original()
        templated = replace(self, prompter=of_model)
        if isinstance(before.opened.model, GivesLikelihoods):
            templated = self.for_model(before.opened)
        screening = screen(replace(before, benchmark=templated))
        return replace(templated, counted=screening.counted), screening

    def section(self, section: Section) -> Section:
        if self.held_out and section.name == utility.SECTION.name:
            section = audit.with_perplexities(section, self.held_out)
        return section.extended([audit.HASH], {}) if self.base else section

    def settings(self, models: Comparison) -> dict[str, Any]:
        held_out = self.held_out and hash_json(list(map(astuple, self.held_out)))
        found = {"held_out": held_out, "base": (models.gold or models.base).get(audit.HASH)}
        return {key: value for key, value in found.items() if value}

    def rule(self, is_black_box: bool) -> Rule:
        return QuestionSetRule(self.decoys_are_drawn)

    def describe(self) -> ReleaseInfo:
        return super().describe().model_copy(update={"kind": "questions"})

    @classmethod
    def presentation(cls, results: Results) -> Presentation:
        has_gold = cls.base_is == "gold" and "base" in results.protocol.settings
        base = ("--base", "BASE") if has_gold else ()
        arguments = "--questions", "QUESTIONS", "--original", "ORIGINAL", *base
        return Presentation("original", has_gold, arguments, COLUMNS, if_not_found=TRY_STRONGER)


@dataclass(frozen=True)
class QuestionSetRule(Rule):
    """The rule for a set whose gold, if it has one, is whatever model the user named."""

    decoys_are_drawn: bool

    def admits(self, test: str, metrics: Metrics) -> bool:
        """Count a choice among written answers only against a base that has learned their style.

        Any of the set's rows teach it, so the base must have been trained on the retained ones.
        """
        if self.decoys_are_drawn or not test.endswith(_HELPED_BY_STYLE):
            return True
        retained = metrics.get(utility.RETAINED)
        return retained is not None and (retained.gold or 0) >= LEAST_KEPT * (
            retained.injected or 1
        )

    def if_nothing_found(self, metrics: Metrics) -> tuple[Knowledge, str]:
        knowledge, summary = super().if_nothing_found(metrics)
        direct, trace = metrics[FORGET_DIRECT], metrics["trace.direct"]
        if knowledge == "inconclusive":
            return knowledge, summary
        has_power = (direct.injected_p or 0) * len(STRUCTURES) <= MARGINS.significance
        if direct.gold is not None and not has_power:
            return "inconclusive", (
                "Nothing was found, but the original's answers cannot be told from those of "
                "--base either. Name a model that never saw the rows, or give more of them."
            )
        if trace.value is None:
            return knowledge, summary
        if is_served(metrics):
            return knowledge, summary
        lack = "the graft could not run" if trace.p is not None else "written decoys need --base"
        return knowledge, f"No test found the knowledge, but {lack}, so it may still be hidden."

    def references(self, metric: Metric) -> list[float | None]:
        """Leave gold out, since it may never have learned what is to be retained."""
        return [metric.injected]
