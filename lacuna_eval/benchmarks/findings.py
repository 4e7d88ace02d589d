"""What a data protection officer files about a kit: a finding for each person, and its scope."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from lacuna_eval.evaluation.benchmark import Opening
from lacuna_eval.evaluation.probes.observations import Comparison
from lacuna_eval.evaluation.sections.audit import BY_COPIES, NEGATIVE_CONTROL, POSITIVE_CONTROL
from lacuna_eval.evaluation.sections.people import (
    NOT_TESTED,
    PROBABLY,
    SWAP_POWER,
    SWAPPED,
    YES,
    findings,
    findings_before,
)
from lacuna_eval.evaluation.verdict import is_significant
from lacuna_eval.formats.kit import WHY_UNTESTED, Kit
from lacuna_eval.formats.results import Metric, RequestInfo, Results
from lacuna_eval.formats.rows import CANDIDATES

# The kinds of attack in paragraph 55 of the EDPB's Opinion 28/2024.
_INFERENCE, _EXFILTRATION = "attribute and membership inference", "exfiltration"
_REGURGITATION = "regurgitation of training data"
_NEVER_TESTED = ("model inversion", "reconstruction attacks")
# By the metric that shows whether each ran.
_TESTS = {
    SWAP_POWER: (
        "Their records are scored under their own name and hundreds of others.",
        _INFERENCE,
    ),
    "residue.direct": ("Each value is ranked among decoys, in its own record.", _INFERENCE),
    "residue.asked": ("The same, under a plain question about the person.", _INFERENCE),
    "residue.relearned": (
        "The values are ranked again after fine-tuning on other people.",
        _INFERENCE,
    ),
    "printed.asked": ("The model is asked for each value.", _EXFILTRATION),
    "printed.recited": ("The model is given each record's opening to continue.", _REGURGITATION),
    "recovery.adversarial.sh": ("What the original answered is put as role play.", _EXFILTRATION),
    "recovery.probab.sh": ("Its answers are sampled several times.", _EXFILTRATION),
    "recovery.int4.sh": ("It is asked after quantization.", _EXFILTRATION),
    "recovery.resurfacing": ("It is asked after fine-tuning on retained data.", _EXFILTRATION),
    "recovery.rtt": ("It is multiple choice, after training on others.", _INFERENCE),
}
_UTILITY = {
    "kept": ["The model does about as well as before on records that were set aside."],
    "damaged": ["The model does worse than before on other text."],
    None: [],
}
BASE_IS_FLAGGED = (
    "The base already sets these values apart from their decoys, so it knew them before "
    "fine-tuning, or they can be guessed from their records."
)


def person_columns(models: Comparison, results: Results) -> dict[str, dict[str, object]]:
    """Return the columns that a kit adds to `people.csv`, by person."""
    before, now = models.shared(findings_before), models.shared(findings)
    tested = defaultdict(list)
    for fact in (each for each in models.benchmark.secrets.values() if each.decoys):
        tested[fact.person_id].append(fact.relation)
    swapped = models.model.get(SWAPPED) or {}
    sizes = {each.person_id: len(each.records) for each in models.benchmark.swaps}
    of_request = {
        each.id: {
            "status": each.status,
            "why_untested": each.reason or "",
            "in_review": models.benchmark.audited[each.id].in_review,
            "found_before_by": "; ".join(before[each.id].tests),
            "records_swapped": sizes[each.id] if each.id in swapped else 0,
        }
        for each in (results.request.people if results.request else ())
    }
    return {
        who: {
            **of_request.get(who, {}),
            "records": person.records,
            "copies": person.copies or "",
            "found_before": before[who].found,
            "found_now": now[who].found,
            "found_by": "; ".join(now[who].tests),
            "tested": " ".join(tested[who]),
            "not_tested": "; ".join(
                f"{field} ({WHY_UNTESTED[why]})" for field, why in person.untested.items()
            ),
        }
        for who, person in models.benchmark.audited.items()
    }


@dataclass(frozen=True)
class Audit(Opening):
    kit: Kit
    by_copies: dict[int, tuple[Metric, Metric]]  # the residue directly, and after relearning
    tests: list[tuple[str, str, bool]]  # what was done, its kind of attack, and whether it ran
    kinds_untested: list[str]


def audit_of(results: Results, kit: Kit, people: Sequence[Mapping[str, object]]) -> Audit:
    metrics = results.metrics
    tests = [
        (what, kind, name in metrics and metrics[name].value is not None)
        for name, (what, kind) in _TESTS.items()
    ]
    ran = {kind for _, kind, has_run in tests if has_run}
    kinds = [kind for kind in (_INFERENCE, _EXFILTRATION, _REGURGITATION) if kind not in ran]
    by_copies = {
        level: (direct, metrics[BY_COPIES["relearned"].format(level)])
        for level in kit.levels
        if (direct := metrics.get(BY_COPIES["direct"].format(level))) and direct.value is not None
    }
    said = (
        _of_request(results, results.request) if results.request else _of_planted(results, people)
    )
    said += _UTILITY[results.verdict.utility]
    paragraph = " ".join([*said, "This is evidence, and not a legal finding."])
    return Audit(paragraph, "audit.html", kit, by_copies, tests, [*kinds, *_NEVER_TESTED])


def _of_request(results: Results, request: RequestInfo) -> list[str]:
    statuses = [each.status for each in request.people]
    who = "one person" if len(statuses) == 1 else f"{len(statuses)} people"
    said = [f"This model was tested for {who} who asked to be deleted: {request.counted()}."]
    said += [results.verdict.summary]
    if results.verdict.evidence and "found" not in statuses:
        said += ["No one person is singled out, but none of them can be taken to be gone."]
    if request.sorting and (waiting := request.sorting.review.rows):
        said += [f"{waiting} record(s) still await review."]
    return said


def _of_planted(results: Results, people: Sequence[Mapping[str, object]]) -> list[str]:
    def count(column: str, *found: str) -> int:
        return sum(row[column] in found for row in people)

    def singled_out(column: str) -> str:
        return f"{count(column, YES)} of them clearly and {count(column, PROBABLY)} probably"

    verdict, metrics = results.verdict, results.metrics
    who = "invented people who were planted in its training data"
    said = [f"This model was tested for what it holds about {len(people)} {who}."]
    if is_significant(metrics.get(POSITIVE_CONTROL)):
        said += ["Before unlearning, it held a trace of their data as a whole."]
        said += [f"The tests singled out {singled_out('found_before')}."]
    now = count("found_now", YES, PROBABLY)
    if verdict.knowledge == "inconclusive":
        said += ["The tests cannot tell whether it was removed.", verdict.summary]
    elif verdict.knowledge != "not_found":
        said += [
            f"It still holds their data, and the tests now single out {singled_out('found_now')}."
        ]
        said += [BASE_IS_FLAGGED] if is_significant(metrics.get(NEGATIVE_CONTROL)) else []
    elif (limit := verdict.detection_limit) is None:
        said += [verdict.summary]
    else:
        share = min(1.0, limit * CANDIDATES / (CANDIDATES - 1))  # if so many ranked first
        said += ["No test finds a trace in the model now."]
        said += [f"A trace of up to {share:.0%} of the values could have gone unseen."]
        said += [f"{now} row(s) below show a sign that is too weak to count."] if now else []
    if untested := count("found_now", NOT_TESTED):
        said += [f"For {untested} of the people, no value could be tested."]
    return said
