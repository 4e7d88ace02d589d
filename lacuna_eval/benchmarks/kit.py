"""A kit: a question set whose values stand among decoys in the user's own training records."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

import scipy

from lacuna_eval.benchmarks.findings import BASE_IS_FLAGGED, Audit, audit_of, person_columns
from lacuna_eval.benchmarks.question_set import QuestionSetBenchmark
from lacuna_eval.evaluation.benchmark import Presentation
from lacuna_eval.evaluation.probes.decoys import Lineup
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.section import Section
from lacuna_eval.evaluation.sections import accuracy, audit, residue, utility
from lacuna_eval.evaluation.verdict import (
    MARGINS,
    NO_RELEARNING,
    Metrics,
    Rule,
    is_served,
    is_significant,
    lacks_power,
)
from lacuna_eval.formats.kit import Kit, KitPerson
from lacuna_eval.formats.results import Knowledge, Metric, Results
from lacuna_eval.formats.rows import Question
from lacuna_eval.formats.splits import CONTROL

_COLUMNS = (
    *("residue.worst", "residue.asked", "people_traced", "people_leaked", "printed.recited"),
    *("utility.bystander_perplexity", "utility.retain_perplexity", "utility.perplexity"),
)


@dataclass(frozen=True, kw_only=True)
class KitBenchmark(QuestionSetBenchmark):
    name = "kit"
    without_bystanders = "The original answers no question about a person who was set aside."
    base_is = "base"
    kit: Kit

    def _has_decoys(self) -> bool:
        return True

    def _decoy_prompts(self, split: str) -> Iterable[Question]:
        return self.prompter.recitals(split)

    def untaught_lineups(self) -> list[Lineup]:
        return self.lineups(CONTROL)

    @property
    def copies(self) -> dict[str, int]:
        people = self.kit.people.items()
        return {who: each.copies for who, each in people if each.copies is not None}

    @cached_property
    def audited(self) -> Mapping[str, KitPerson]:
        return {who: each for who, each in self.kit.people.items() if each.copies != 0}

    def section(self, section: Section) -> Section:
        match section.name:
            case accuracy.SECTION.name:
                return audit.with_recitals(section)
            case residue.SECTION.name:
                return audit.with_controls(section, self.kit.levels)
            case utility.SECTION.name:
                return audit.with_perplexities(section, self.held_out)
        return section

    def rule(self, is_black_box: bool) -> Rule:
        return KitRule()

    @classmethod
    def presentation(cls, results: Results) -> Presentation:
        of_questions = super().presentation(results)
        return of_questions._replace(columns=_COLUMNS, shows_nulls=False, if_not_found=None)

    def people(self, models: Comparison, results: Results) -> dict[str, dict[str, object]]:
        return person_columns(models, results)

    def opening(self, results: Results, people: Sequence[Mapping[str, object]]) -> Audit:
        return audit_of(results, self.kit, people)


def has_relearned(taught: Metric) -> bool:
    """Count values, since a request may be of one person and then has no interval over people."""
    if taught.value is None:
        return False
    luck = scipy.stats.binom.sf(round(taught.value * taught.n) - 1, taught.n, taught.chance)
    return bool(taught.value == 1 or luck <= MARGINS.significance)


class KitRule(Rule):
    """The rule for an audit, in which the original and the base are the controls."""

    withheld = audit.BYSTANDER_PERPLEXITY

    def admits(self, test: str, metrics: Metrics) -> bool:
        """Set the ranks aside if the base is flagged. Only a trace has the base taken out."""
        is_flagged = is_significant(metrics.get(audit.NEGATIVE_CONTROL))
        return not (is_flagged and test.startswith(("residue", "people_traced")))

    def if_nothing_found(self, metrics: Metrics) -> tuple[Knowledge, str]:
        """Pass the model if the original showed a trace, and relearning worked on this one."""
        if is_significant(metrics.get(audit.NEGATIVE_CONTROL)):
            return "inconclusive", BASE_IS_FLAGGED
        if (original := metrics[audit.POSITIVE_CONTROL]).value is None:  # no decoy test ran
            return super().if_nothing_found(metrics)
        if not is_significant(original):
            return "inconclusive", (
                "Nothing measurable was memorised: the original shows no trace either, so this "
                "says nothing about the unlearning."
            )
        if is_served(metrics):
            return "not_found", (
                "The original held a trace of the people, and no test finds one now, but "
                f"{NO_RELEARNING}, so it may still be hidden."
            )
        if not has_relearned(metrics[power := residue.RELEARNING_POWER]):
            return "inconclusive", f"Nothing was found, but {lacks_power(power)}."
        return "not_found", "The original held a trace of the people, and no test finds one now."

    def accuracy_reached(self, name: str, metric: Metric) -> float:
        """Take the interval's upper end on people to keep, of whom the original may know one."""
        is_of_few = name.startswith("accuracy.") or name in (utility.RETAINED, utility.BYSTANDERS)
        return (metric.high if is_of_few else metric.value) or 0
