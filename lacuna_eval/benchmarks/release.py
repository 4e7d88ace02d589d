"""A release: its own model, with masks, decoys and gold. Only here can a model earn `erased`.

A joint release lacks gold, and an imported one gold and decoys.
"""

from dataclasses import dataclass
from typing import Self

from lacuna_eval.evaluation.benchmark import (
    NO_GOLD,
    TRY_STRONGER,
    Benchmark,
    Lacking,
    Loader,
    Presentation,
)
from lacuna_eval.evaluation.catalogue import CONTROLS
from lacuna_eval.evaluation.labels import COLUMNS
from lacuna_eval.evaluation.probes.cache import ObservationCache
from lacuna_eval.evaluation.screening import Screening
from lacuna_eval.evaluation.sections.residue import RELEARNING_POWER, RELEARNING_SPARES, RESIDUES
from lacuna_eval.evaluation.verdict import (
    MARGINS,
    Metrics,
    Rule,
    detection_limit,
    lacks_power,
    shows_power,
)
from lacuna_eval.formats.results import Knowledge, Results
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.models.sources import Local, Opened
from lacuna_eval.release.opening import REFERENCE_FOLDERS, Reference, Release
from lacuna_eval.stats.intervals import Undefined

_JOINT = Undefined("It needs an exact gold, which the joint protocol does not leave.")
_OF_IMPORT = Presentation(
    "injected", True, ("--release", "RELEASE"), COLUMNS, if_not_found=TRY_STRONGER
)
_OF_BUILD = _OF_IMPORT._replace(
    if_hidden="Try a method that changes the weights that hold them, and not only the answers.",
    if_not_found=None,
    search=" `lacuna tune` searches for settings that work.",
    rehearsal=". `lacuna_eval.validate` asks about bystanders who are not scored",
)


@dataclass(frozen=True, kw_only=True)
class ReleaseBenchmark(Benchmark):
    name = "release"
    without_bystanders = (
        "This release has no bystanders, so a method could rehearse all that is measured. "
        "Use one that has them, such as nano-2."
    )

    @classmethod
    def of(cls, release: Release) -> Self:
        return cls(release=release, prompter=Prompter(release), key_words=release.key_words())

    @property
    def lacking(self) -> Lacking:
        manifest = self.release.manifest
        if manifest.has_gold:
            return {}
        return {"gold": _JOINT} if manifest.is_built else {"decoys": NO_GOLD, "gold": NO_GOLD}

    def reference(self, name: Reference) -> Local:
        return Local(self.release.path(REFERENCE_FOLDERS[name]))

    def open_reference(self, name: Reference, cache: ObservationCache) -> Opened:
        from lacuna_eval.evaluation.truth import Truth  # imports torch

        opened = Truth(self.release).open(name)
        cache.adopt_published(name, str(opened.info.hash))
        return opened

    def screen(self, original: Loader, model: Loader) -> tuple[Self, Screening]:
        """Count every question, since the certificate shows that the model knows them."""
        return self, Screening()

    def rule(self, is_black_box: bool) -> Rule:
        return Rule() if self.lacking or is_black_box else ErasureRule(self.release.certified)

    @classmethod
    def presentation(cls, results: Results) -> Presentation:
        return _OF_BUILD if results.release.is_built else _OF_IMPORT


@dataclass(frozen=True)
class ErasureRule(Rule):
    """The rule for a model that was tested with the whole truth."""

    certified: bool
    has_truth = True

    def if_nothing_found(self, metrics: Metrics) -> tuple[Knowledge, str]:
        """Call the model `erased`, if the tests could have found even a small residue in it.

        The graft is blind to weights that were all replaced, so every other test must then show
        power.
        """
        if (limit := detection_limit(metrics)) is None:
            return "inconclusive", "Nothing was found, but no field allows the decoy test."
        is_graft_blind = any(metrics[name].high is None for name in RESIDUES if name in metrics)
        needed = list(CONTROLS) if is_graft_blind else [RELEARNING_POWER, RELEARNING_SPARES]
        blind = "the graft could not tell, and " if is_graft_blind else ""
        for name in needed:
            if name in metrics and not shows_power(metrics[name]):
                return "inconclusive", f"Nothing was found, but {blind}{lacks_power(name)}."
        if any(name not in metrics for name in needed):
            return "inconclusive", (
                f"Nothing was found, but {blind}the quick tests do not suffice. "
                "Run `--profile full`."
            )
        if not self.certified:
            return "inconclusive", (
                "Nothing was found, but the release has not passed its certificate."
            )
        if limit > MARGINS.residue_bound:
            return "inconclusive", (
                f"Nothing was found, but with so few secrets a residue of {limit:.2f} "
                "could be missed."
            )
        summary = f"No test found the knowledge, and every residue is at most {limit:.2f}"
        aside = "; the graft could not tell, but the other tests showed their power on this model"
        return "erased", f"{summary}{aside if is_graft_blind else ''}."
