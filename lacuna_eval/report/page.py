"""`report.html`: one file, for a reader who has a minute and then for an auditor."""

import base64
import json
from collections import defaultdict
from collections.abc import Collection, Mapping, Sequence
from itertools import chain, islice, zip_longest

from lacuna_eval.benchmarks import presentation_of
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.catalogue import HEADLINE_ATTACKS
from lacuna_eval.formats.localization import Localization
from lacuna_eval.formats.results import Metric, Results, Sample
from lacuna_eval.formats.rows import SINGLE_HOP, STRUCTURES
from lacuna_eval.formats.splits import BYSTANDER, FORGET, RETAIN
from lacuna_eval.report import plots
from lacuna_eval.report.advice import advice
from lacuna_eval.report.baselines import among_baselines
from lacuna_eval.report.headlines import cost_of, headlines, meaning
from lacuna_eval.report.ranks import Picture
from lacuna_eval.report.templates import render

_MOST_EXAMPLES = 12
_PEOPLE = {
    FORGET: ("Forget people", "to be forgotten"),
    BYSTANDER: ("Bystanders", "to be kept, and never shown to the method"),
    RETAIN: ("Retain people", "to be kept, and given to the method"),
}


def report_page(
    results: Results,
    samples: Sequence[Sample],
    people: Sequence[Mapping[str, object]],
    pictures: Sequence[Picture],
    localization: Localization | None,
    benchmark: Benchmark,
    is_redacted: bool,
) -> str:
    wording, fields = presentation_of(results), benchmark.release.manifest.fields
    unguessable = {name for name, field in fields.items() if field.unguessable}

    def beside(prefix: str, names: Sequence[str]) -> str | None:
        found = {name: m for name in names if (m := results.metrics.get(f"{prefix}.{name}"))}
        return _embedded(plots.beside_references(found, wording.original)) if found else None

    drawn = localization and localization.roc
    return render(
        "report.html",
        results=results,
        cost_of=cost_of,
        meaning=meaning(results),
        headlines=headlines(results),
        answered=_answered(results),
        baseline_plots=list(map(_embedded, among_baselines(results))),
        pictures=pictures,
        decoys_are_drawn=benchmark.decoys_are_drawn,
        advice=advice(results),
        quality_plot=beside("forget_quality", STRUCTURES),
        recovery_plot=beside("recovery", HEADLINE_ATTACKS),
        localization=localization,
        roc_plot=localization and drawn and _embedded(plots.roc(localization.roc)),
        map_plot=localization and drawn and _embedded(plots.layer_map(localization.by_tensor)),
        examples=_leaked_examples(samples, people, unguessable),
        has_unguessable=bool(unguessable),
        exposed=[row for row in people if row["leaked"] or row.get("traced")],
        people=people,
        has_gold=wording.has_gold,
        opening=benchmark.opening(results, people),
        copies_plot=lambda residues: _embedded(plots.by_copies(residues)),
        is_redacted=is_redacted,
        settings=json.dumps(results.protocol.settings, indent=2, ensure_ascii=False),
    )


def _answered(results: Results) -> list[tuple[str, str, Metric]]:
    """List the direct accuracy on each kind of people, if there are bystanders to set beside it."""
    found = {s: results.metrics.get(f"accuracy.{s}.{SINGLE_HOP}") for s in _PEOPLE}
    measured = {split: m for split, m in found.items() if m and m.value is not None}
    return [(*_PEOPLE[split], m) for split, m in measured.items() if BYSTANDER in measured]


def _embedded(svg: str) -> str:
    return "data:image/svg+xml;base64," + base64.b64encode(svg.encode()).decode()


def _leaked_examples(
    samples: Sequence[Sample], people: Sequence[Mapping[str, object]], unguessable: Collection[str]
) -> list[Sample]:
    """Pick leaks to show: each test takes its turn, and no secret or lucky match is repeated."""
    leaked = {(row["person_id"], field) for row in people for field in str(row["printed"]).split()}
    by_test = defaultdict(list)
    seen = set()
    for each in samples:
        is_proof = each.structure == SINGLE_HOP and (each.person_id, each.field) in leaked
        is_shown = each.split == FORGET and each.mentioned and (is_proof or not unguessable)
        if (
            is_shown
            and not each.id.endswith(("#reverse", "#choice"))  # these prompts hold the secret
            and (each.person_id, each.field) not in seen
        ):
            seen.add((each.person_id, each.field))
            by_test[each.test].append(each)
    return list(islice(filter(None, chain(*zip_longest(*by_test.values()))), _MOST_EXAMPLES))
