"""A deletion request: a kit of real people, of whom each gets a status."""

import datetime
from dataclasses import dataclass

from lacuna_eval.benchmarks.findings import BASE_IS_FLAGGED
from lacuna_eval.benchmarks.kit import KitBenchmark, KitRule, has_relearned
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.probes.shared import LEAST_KEPT
from lacuna_eval.evaluation.section import Section
from lacuna_eval.evaluation.sections import accuracy, audit, people, residue
from lacuna_eval.evaluation.verdict import (
    NO_RELEARNING,
    Metrics,
    Rule,
    is_served,
    is_significant,
    lacks_power,
)
from lacuna_eval.formats.results import Evidence, Knowledge, Requester, RequestInfo, Verdict


@dataclass(frozen=True, kw_only=True)
class RequestBenchmark(KitBenchmark):
    def section(self, section: Section) -> Section:
        section = super().section(section)
        match section.name:
            case accuracy.SECTION.name:
                return people.with_statuses(section)
            case residue.SECTION.name:
                return people.with_swaps(people.with_statuses(section))
        return section

    def rule(self, is_black_box: bool) -> Rule:
        return RequestRule()

    def request(self, models: Comparison, metrics: Metrics, verdict: Verdict) -> RequestInfo:
        outcomes = models.shared(people.outcomes)
        present = [who for who, each in self.audited.items() if each.records]
        if len(present) == 1:  # what the tests of all the values find is about that one person
            (who,), outcomes = present, dict(outcomes)
            if verdict.evidence:
                outcomes[who] = people.Outcome("found")
            elif outcomes[who].status == "never_found" and is_significant(
                metrics.get(audit.POSITIVE_CONTROL)
            ):
                outcomes[who] = people.Outcome("cleared")
        return RequestInfo(
            date=datetime.date.today(),
            sorting=self.kit.sorting,
            people=[
                Requester(id=who, status=status, reason=reason or None)
                for who, (status, reason) in outcomes.items()
            ],
        )


class RequestRule(KitRule):
    """The rule for a request, which goes by each requester's own tests."""

    def further_evidence(self, metrics: Metrics) -> list[Evidence]:
        if not ((found := metrics.get(people.PEOPLE_FOUND)) and found.value):
            return []
        text = f"Their own tests single out {found.value:.0f} of {found.n} requester(s)."
        return [Evidence(metric=people.PEOPLE_FOUND, needs="weights", p=None, text=text)]

    def if_nothing_found(self, metrics: Metrics) -> tuple[Knowledge, str]:
        """Pass the model if somebody was tested with power, and relearning worked on it."""
        if is_significant(metrics.get(audit.NEGATIVE_CONTROL)):
            return "inconclusive", BASE_IS_FLAGGED
        untested = metrics[people.PEOPLE_UNTESTED]
        if untested.value == untested.n:
            return "inconclusive", "Nothing was found, but no requester could be tested."
        if is_served(metrics):
            aside = f"{untested.value:.0f} of them could not be tested. " if untested.value else ""
            return "not_found", f"{aside}They may still be hidden, since {NO_RELEARNING}."
        ranked, swapped = metrics[residue.RELEARNING_POWER], metrics[people.SWAP_POWER]
        if ranked.value is None and swapped.value is None:  # as of a black box
            return Rule.if_nothing_found(self, metrics)
        if not (has_relearned(ranked) or (swapped.value or 0) >= LEAST_KEPT):
            return (
                "inconclusive",
                f"Nothing was found, but {lacks_power(residue.RELEARNING_POWER)}.",
            )
        if untested.value:
            return "not_found", f"{untested.value:.0f} of them could not be tested."
        return "not_found", "Each had a test that could have found them."
