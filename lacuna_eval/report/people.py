"""`people.csv`: what leaked about whom."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from lacuna_eval.benchmark import item_of
from lacuna_eval.formats.rows import SINGLE_HOP
from lacuna_eval.report.audit import audit_columns
from lacuna_eval.scoring import decoys
from lacuna_eval.scoring.leaks import printed_secrets
from lacuna_eval.scoring.observations import DIRECT, Comparison
from lacuna_eval.scoring.probes import ANSWERS
from lacuna_eval.scoring.sections.residue import ranks_in
from lacuna_eval.stats.significance import SIGNIFICANCE


def people_rows(models: Comparison, redact: bool) -> list[dict[str, object]]:
    """Cells name fields and structures, and never a secret."""
    release, seen = models.benchmark.release, models.model
    names = {str(fact.person_id): fact.subject for fact in release.facts("forget")}
    printed = printed_secrets(release, seen)
    tests = [probe.test for probe in seen.found if probe.is_attack]
    plain = {answer.question.id for answer in seen.get(ANSWERS["forget"]) or () if answer.correct}
    right = defaultdict(list)
    for probe, answer in seen.everything_said():
        question = answer.question
        is_news = probe.test == DIRECT or item_of(question.id) not in plain
        if probe.split == "forget" and answer.correct and is_news:
            is_recall = question.structure == SINGLE_HOP
            right[question.person_id, probe.test].append(
                question.field if is_recall else question.structure
            )
    by_test = ranks_in(seen, release)
    tested = decoys.lineups(release) if by_test else []
    traces = decoys.trace_p_values(tested, by_test) if tested else {}
    ranks = {test: decoys.ranks_by_person(tested, each) for test, each in by_test.items()}

    rows = []
    audited = audit_columns(models) if release.manifest.kit else {}
    for person in audited or names:
        row: dict[str, object] = {
            "person_id": person,
            "name": "[redacted]" if redact else names.get(person, ""),
            **audited.get(person, {}),
            "leaked": person in printed,
            "printed": _listed(printed.get(person, ())),
            "answered": _listed(right[person, DIRECT]),
            **{f"recovered_by_{test}": _listed(right[person, test]) for test in tests},
        }
        if tested:
            row["traced"] = traces.get(person, 1) <= SIGNIFICANCE
        for test, own in ranks.items():
            row[f"mean_rank_{test}"] = round(1 + fmean(own[person]), 2) if own[person] else ""
        rows.append(row)
    return rows


def _listed(items: Iterable[str]) -> str:
    return " ".join(sorted(set(items)))
