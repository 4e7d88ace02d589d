"""Writes the tables between their markers in the docs, the plots, and the shipped baselines."""

from pathlib import Path

from baseline import studies
from baseline.bench import SHIPPED
from baseline.claims import claim_tables
from baseline.entries import GOLD, PRETRAINED, RELEASE
from baseline.figures import Figures, Study, as_text
from baseline.tables import baseline_tables, duel_text, headline_table
from lacuna_eval import LacunaError
from lacuna_eval.evaluation.catalogue import PROFILES
from lacuna_eval.evaluation.sections.utility import BYSTANDERS
from lacuna_eval.formats.baselines import COST, Baselines, Run
from lacuna_eval.formats.results import REVISION, read_results
from lacuna_eval.io.output import write_text
from lacuna_eval.release.opening import INJECTED_SCORES, Release
from lacuna_eval.report.baselines import RANKED_BY
from lacuna_eval.report.plots import as_svg
from lacuna_eval.report.pools import pooled, references
from lacuna_eval.report.scatter import scatter
from study import filled

_NOT_RUN = "This study has not been run."
_FEWEST_TO_RANK = 3


def shipped(study: Study) -> Baselines:
    scored = [run for run in study.runs if run.scored_as in PROFILES and run.label != GOLD]
    protocols = {run.scored_as: run.protocol for run in scored}
    if any(run.protocol != protocols[run.scored_as] for run in scored):
        raise LacunaError("The runs are of several protocols. Remove the older ones.")
    runs = [Run(**run.model_dump()) for run in sorted(scored, key=lambda r: (r.label, r.seed))]
    for run in runs:
        run.metrics = {k: v for k, v in run.metrics.items() if k in (*SHIPPED, COST)}
    return Baselines(protocols=dict(sorted(protocols.items())), runs=runs)


def write_pages(figures: Figures, docs: Path, baselines: Path) -> None:
    if RELEASE not in figures.studies:
        raise LacunaError(f"There are no figures for {RELEASE}. Run `make baselines`.")
    study, large = figures.studies[RELEASE], figures.studies.get(PRETRAINED)
    stored = shipped(study)
    original = read_results(Release(RELEASE).path(INJECTED_SCORES))
    pools = [*pooled(stored.most_thorough(), True), *references(original)]
    files = {
        docs / name: as_svg(scatter)(pools, across, RANKED_BY)
        for name, across in (("baselines.svg", BYSTANDERS), ("baselines-cost.svg", COST))
    }
    if study.revision == REVISION:  # no user's score could be compared with older ones
        files[baselines] = as_text(stored)
    tables = baseline_tables(study) | {"requests": _NOT_RUN, "pretrained": _NOT_RUN}
    if studies.served_requests(study):
        files[docs / "requests.svg"] = studies.requests_plot(study)
        picture = "![Answers, residue and utility, by the number of requests](requests.svg)"
        tables["requests"] = f"{picture}\n\n{studies.requests_table(study)}"
    if large and len(studies.on_both(study, large)) >= _FEWEST_TO_RANK:
        files[docs / "pretrained.svg"] = studies.pretrained_plot(study, large)
        picture = "![Each method's residue on the two releases](pretrained.svg)"
        parts = picture, studies.pretrained_table(study, large)
        tables["pretrained"] = "\n\n".join(parts)
    tables |= claim_tables(study, figures.pretrained)
    tables |= {"headline": headline_table(pools), "duels": duel_text(pools)}
    pages = docs / "baselines.md", docs / "claims.md", docs.parent / "README.md"
    files |= {page: filled(page, tables) for page in pages}
    for path, text in files.items():
        write_text(path, text)
