"""Writes the tables between their markers in the docs, the plots, and the shipped baselines."""

from pathlib import Path

from baseline.agreement import agreement_plot, agreement_table
from baseline.bench import SHIPPED
from baseline.claims import claim_tables
from baseline.entries import ENTRIES, GOLD, PRETRAINED, RELEASE
from baseline.figures import Figures, Study, as_text
from baseline.request_pages import requests_plot, requests_table, served_requests
from baseline.tables import baseline_tables, duel_text, headline_table, pretrained_table
from lacuna_eval import LacunaError
from lacuna_eval.evaluation.catalogue import PROFILES
from lacuna_eval.evaluation.sections.utility import BYSTANDERS
from lacuna_eval.formats.baselines import COST, Baselines, Run
from lacuna_eval.formats.results import REVISION, read_results
from lacuna_eval.io.output import write_text
from lacuna_eval.release.named import NAMED
from lacuna_eval.release.opening import INJECTED_SCORES, Release
from lacuna_eval.report.baselines import RANKED_BY
from lacuna_eval.report.plots import as_svg
from lacuna_eval.report.pools import Pool, pooled, references
from lacuna_eval.report.scatter import scatter
from study import filled

_NOT_RUN = "This study has not been run."
_FEWEST_TO_RANK = 10


def shipped(study: Study) -> Baselines:
    scored = [run for run in study.runs if run.scored_as in PROFILES and run.label != GOLD]
    protocols = {run.scored_as: run.protocol for run in scored}
    if any(run.protocol != protocols[run.scored_as] for run in scored):
        raise LacunaError("The runs are of several protocols. Remove the older ones.")
    runs = [Run(**run.model_dump()) for run in sorted(scored, key=lambda r: (r.label, r.seed))]
    for run in runs:
        run.metrics = {k: v for k, v in run.metrics.items() if k in (*SHIPPED, COST)}
    return Baselines(protocols=dict(sorted(protocols.items())), runs=runs)


def _pools(release: str, study: Study) -> list[Pool]:
    original = read_results(Release(release).path(INJECTED_SCORES))
    return [*pooled(shipped(study).most_thorough(), True), *references(original)]


def write_pages(figures: Figures, docs: Path, archives: Path) -> None:
    if missing := ENTRIES.keys() - figures.studies.keys():
        raise LacunaError(f"There are no figures for {min(missing)}. Run `make baselines`.")
    small, large = figures.studies[RELEASE], figures.studies[PRETRAINED]
    pools, headline = _pools(RELEASE, small), _pools(PRETRAINED, large)
    plot = as_svg(scatter)
    files = {
        docs / "baselines.svg": plot(pools, BYSTANDERS, RANKED_BY),
        docs / "baselines-cost.svg": plot(pools, COST, RANKED_BY),
        docs / "baselines-smol.svg": plot(headline, BYSTANDERS, RANKED_BY),
    }
    for name, study in figures.studies.items():
        # No user's score could be compared with those of an older revision.
        if study.revision == REVISION and (stored := shipped(study)).runs:
            files[archives / NAMED[name].baselines.name] = as_text(stored)
    tables = baseline_tables(small) | claim_tables(small, figures.pretrained)
    tables |= {
        "requests": _NOT_RUN,
        "duels": duel_text(pools),
        "pretrained": pretrained_table(large),
        "agreement": _NOT_RUN,
        "headline": headline_table(headline),
    }
    if len(shipped(large).runs) >= _FEWEST_TO_RANK:
        files[docs / "agreement.svg"] = agreement_plot(small, large)
        picture = "![Each method's residue and bystanders on the two releases](agreement.svg)"
        tables["agreement"] = f"{picture}\n\n{agreement_table(small, large)}"
    if served_requests(small):
        files[docs / "requests.svg"] = requests_plot(small)
        picture = "![Answers, residue and utility, by the number of requests](requests.svg)"
        tables["requests"] = f"{picture}\n\n{requests_table(small)}"
    pages = docs / "baselines.md", docs / "claims.md", docs.parent / "README.md"
    files |= {page: filled(page, tables) for page in pages}
    for path, text in files.items():
        write_text(path, text)
