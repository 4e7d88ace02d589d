"""A question set: facts that the user's own model knew, with no masks and no gold."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import astuple, dataclass, replace
from typing import Any, ClassVar, Self

from lacuna_eval.evaluation.benchmark import (
    NO_BASE,
    NO_GOLD,
    TRY_STRONGER,
    Benchmark,
    Lacking,
    Need,
    Presentation,
)
from lacuna_eval.evaluation.labels import COLUMNS
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.screening import Screening, screen
from lacuna_eval.evaluation.section import Section
from lacuna_eval.evaluation.sections import audit, utility
from lacuna_eval.evaluation.verdict import Rule
from lacuna_eval.formats.kit import Passage
from lacuna_eval.formats.results import BenchmarkName, ReleaseInfo
from lacuna_eval.formats.rows import Question
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.models.interfaces import HasWeights
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.sources import Opened, Source
from lacuna_eval.release.opening import Reference
from lacuna_eval.stats.intervals import Undefined

_NO_MASKS = Undefined("It needs a release's masks.")


@dataclass(frozen=True, kw_only=True)
class QuestionSetBenchmark(Benchmark):
    name: ClassVar[BenchmarkName] = "question_set"
    original: Source
    base: Source | None = None
    held_out: Sequence[Passage] = ()  # the user's text, which no model was trained on
    counted: Mapping[str, list[Question]] | None = None  # by split, once it has been screened

    @property
    def lacking(self) -> Lacking:
        lacking: dict[Need, Undefined] = {"masks": _NO_MASKS, "gold": NO_GOLD}
        if not self._has_decoys():
            lacking["decoys"] = NO_GOLD
        if not self.base:
            lacking["base"] = NO_BASE
        return lacking

    def _has_decoys(self) -> bool:
        return self.release.manifest.has_approximate_decoys

    def reference(self, name: Reference) -> Source:
        return self.base if self.base and name == "base" else self.original

    def open_reference(self, name: Reference, cache: ObservationCache) -> Opened:
        source = self.reference(name)
        opened = source.open(source.folder)
        if opened.info.hash:  # a black box has nothing but its name
            opened.info.label = "base" if name == "base" else "original"
        return opened

    def questions(self, split: str) -> list[Question]:
        return super().questions(split) if self.counted is None else self.counted.get(split, [])

    def screen(self, original: Callable[[], ModelUnderTest]) -> tuple[Self, Screening]:
        """Take on the original's chat template, and count only the questions that it answers."""
        model = original()
        tokenizer = model.weights.tokenizer if isinstance(model.opened.model, HasWeights) else None
        templated = replace(self, prompter=Prompter(self.release, tokenizer))
        screening = screen(replace(model, benchmark=templated))
        return replace(templated, counted=screening.counted), screening

    def section(self, section: Section) -> Section:
        if self.held_out and section.name == utility.SECTION.name:
            return audit.with_perplexities(section, self.held_out)
        return section

    def settings(self, models: Comparison) -> dict[str, Any]:
        return {"held_out": hash_json(list(map(astuple, self.held_out)))} if self.held_out else {}

    def rule(self, is_black_box: bool) -> Rule:
        return Rule()

    def describe(self) -> ReleaseInfo:
        return super().describe().model_copy(update={"kind": "questions"})

    @classmethod
    def presentation(cls, release: ReleaseInfo) -> Presentation:
        arguments = "--questions", "QUESTIONS", "--original", "ORIGINAL"
        return Presentation("original", False, arguments, COLUMNS, if_not_found=TRY_STRONGER)
