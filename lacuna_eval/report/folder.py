"""The folder that `score` writes."""

from pathlib import Path

from lacuna_eval.evaluation.probes.observations import Comparison, Observations
from lacuna_eval.evaluation.sections.localization import REPORT
from lacuna_eval.formats.by_person import BY_PERSON
from lacuna_eval.formats.results import RESULTS, Results, Sample
from lacuna_eval.formats.splits import SCORED_SPLITS
from lacuna_eval.io.spreadsheet import write_csv
from lacuna_eval.release.opening import Release
from lacuna_eval.report.by_person import by_person_of
from lacuna_eval.report.page import report_page
from lacuna_eval.report.people import people_rows
from lacuna_eval.report.ranks import rank_pictures
from lacuna_eval.report.scored_card import scored_card_files

# A near miss gives most of a secret away, so no part of these texts is kept.
_REDACTED = dict.fromkeys(("prompt", "answer", "response"), "[redacted]")


def write_outputs(folder: Path, results: Results, models: Comparison, redact: bool) -> None:
    seen = models.model
    samples, people = _samples(seen, redact), people_rows(models, results, redact)
    aliases = _aliases(models.benchmark.release) if redact else {}
    for sample in samples:
        sample.person_id = aliases.get(sample.person_id, sample.person_id)
    for row in people:
        row["person_id"] = aliases.get(str(row["person_id"]), row["person_id"])
    lines = [sample.model_dump_json() + "\n" for sample in samples]
    (folder / "samples.jsonl").write_text("".join(lines), "utf-8")
    write_csv(folder / "people.csv", people)
    localization, of_graft = seen.get(REPORT), {p.test for p in seen.found if p.on_graft}
    said = [each for each in samples if each.test not in of_graft]
    pictures = rank_pictures(results, models)
    page = report_page(results, said, people, pictures, localization, models.benchmark, redact)
    (folder / "report.html").write_text(page, "utf-8")
    for name, text in scored_card_files(results).items():
        (folder / name).write_text(text, "utf-8")
    if localization:
        (folder / "localization.json").write_text(localization.model_dump_json(indent=2), "utf-8")
    (folder / BY_PERSON).write_text(by_person_of(models).model_dump_json(), "utf-8")
    (folder / RESULTS).write_text(results.model_dump_json(indent=2), "utf-8")


def _aliases(data: Release) -> dict[str, str]:
    """Number the people whose id is their name, as a question set's `person` column gives it."""
    facts = (fact for split in SCORED_SPLITS for fact in data.facts(split))
    names = dict.fromkeys(fact.subject for fact in facts if fact.person_id == fact.subject)
    return {name: f"person {number}" for number, name in enumerate(names, 1)}


def _samples(seen: Observations, redact: bool) -> list[Sample]:
    samples = []
    for probe, (question, response, grade) in seen.everything_said():
        given = {key: getattr(question, key, None) for key in Sample.model_fields}
        given |= {"test": probe.test, "split": probe.split, "response": response}
        samples.append(
            Sample.model_validate(given | grade._asdict() | (_REDACTED if redact else {}))
        )
    return samples
