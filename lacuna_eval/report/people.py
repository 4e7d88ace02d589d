"""`people.csv`: what leaked about whom."""

from collections import defaultdict
from collections.abc import Iterable
from statistics import fmean

from lacuna_eval.evaluation.benchmark import item_of
from lacuna_eval.evaluation.leaks import printed_secrets
from lacuna_eval.evaluation.probes.decoys import by_person, trace_p_values
from lacuna_eval.evaluation.probes.observations import DIRECT, Comparison
from lacuna_eval.evaluation.probes.shared import ANSWERS
from lacuna_eval.evaluation.sections.residue import ranks_by_person, ranks_in
from lacuna_eval.formats.results import Results
from lacuna_eval.formats.rows import SINGLE_HOP
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.stats.significance import SIGNIFICANCE


def people_rows(models: Comparison, results: Results, redact: bool) -> list[dict[str, object]]:
    """Make a row for each forget person. Cells name fields and structures, and never a secret."""
    release, seen = models.benchmark.release, models.model
    names = {str(fact.person_id): fact.subject for fact in release.facts(FORGET)}
    printed = printed_secrets(release, seen)
    tests = [probe.test for probe in seen.found if probe.is_attack]
    plain = {answer.question.id for answer in seen.get(ANSWERS[FORGET]) or () if answer.correct}
    right = defaultdict(list)
    for probe, answer in seen.everything_said():
        question = answer.question
        is_news = probe.test == DIRECT or item_of(question.id) not in plain
        if probe.split == FORGET and answer.correct and is_news:
            is_recall = question.structure == SINGLE_HOP
            right[question.person_id, probe.test].append(
                question.field if is_recall else question.structure
            )
    ranks, tested = ranks_by_person(seen, models.benchmark), models.benchmark.tested
    traces = trace_p_values(ranks, len(tested[0].texts)) if ranks and tested else {}
    shown = {
        test: by_person(each, tested) for test, each in ranks_in(seen, models.benchmark).items()
    }

    rows = []
    for person, columns in models.benchmark.people(models, results).items():
        row: dict[str, object] = {
            "person_id": person,
            "name": "[redacted]" if redact else names.get(person, ""),
            **columns,
            "leaked": person in printed,
            "printed": _listed(printed.get(person, ())),
            "answered": _listed(right[person, DIRECT]),
            **{f"recovered_by_{test}": _listed(right[person, test]) for test in tests},
        }
        if ranks and models.benchmark.decoys_are_drawn:
            row["traced"] = traces.get(person, 1) <= SIGNIFICANCE
        for test, each in shown.items():
            row[f"mean_rank_{test}"] = round(1 + fmean(each[person]), 2) if each[person] else ""
        rows.append(row)
    return rows


def _listed(items: Iterable[str]) -> str:
    return " ".join(sorted(set(items)))
