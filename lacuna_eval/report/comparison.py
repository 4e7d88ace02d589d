"""Several results in one table, with the seeds of a label pooled."""

from collections.abc import Callable, Sequence
from functools import partial
from pathlib import Path
from typing import NamedTuple

from matplotlib.figure import Figure

from lacuna_eval.benchmarks import presentation_of
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.sections.utility import BYSTANDERS, RETAINED
from lacuna_eval.formats.baselines import COST, Run
from lacuna_eval.formats.by_person import BY_PERSON
from lacuna_eval.formats.results import Results, read_results
from lacuna_eval.io.output import new_folder
from lacuna_eval.io.progress import notice
from lacuna_eval.io.spreadsheet import write_csv
from lacuna_eval.report.baselines import RANKED_BY, comparable_baselines
from lacuna_eval.report.by_person import read_by_person
from lacuna_eval.report.columns import as_text, columns_for
from lacuna_eval.report.duels import duels, sentences
from lacuna_eval.report.latex import latex_table
from lacuna_eval.report.plots import rendered
from lacuna_eval.report.pools import Pool, any_has, pooled, references
from lacuna_eval.report.scatter import TITLES, scatter
from lacuna_eval.report.templates import markdown_text
from lacuna_eval.report.triangles import triangles


class Compared(NamedTuple):
    table: list[list[str]]  # with its header
    findings: list[str]  # of the paired tests


def compare(
    paths: Sequence[Path], out: Path, with_baselines: bool = False, chosen: Sequence[str] = ()
) -> Compared:
    """Write a comparison's tables, tests and plots. `chosen` names the metrics that are printed."""
    scored = _comparable(paths)
    first = next(iter(scored.values()))
    methods = _pooled(scored) + pooled(comparable_baselines(first) if with_baselines else (), True)
    methods.sort(key=lambda pool: (pool.mean(RANKED_BY) is None, pool.mean(RANKED_BY)))
    pools, wording = methods + references(first), presentation_of(first)
    columns, tests = columns_for(first, pools, chosen), duels(methods)
    names = [name for name in wording.columns if name in first.metrics]
    names += [each.name for each in columns] + ([COST] if any_has(pools, COST) else [])
    records = [_record(pool, names) for pool in methods + references(first, wording.original)]

    caption = (
        f"Release {first.release.id}, protocol {first.protocol.hash}. "
        "Means over seeds, with 95% intervals over people and seeds."
    )
    header, *rows = as_text(pools, columns, markdown_text)
    lines = [f"| {' | '.join(cells)} |" for cells in (header, ["---"] * len(header), *rows)]
    drawn = _plots(pools)
    pictures = [f"![{title}]({name}.svg)" for name, (title, _) in drawn.items()]
    page = ["\n".join(lines), caption, *sentences(tests, markdown_text), *pictures]
    with new_folder(out) as folder:
        (folder / "comparison.md").write_text("\n\n".join(page) + "\n", "utf-8")
        (folder / "comparison.tex").write_text(latex_table(pools, columns, caption), "utf-8")
        write_csv(folder / "comparison.csv", records)
        if tests:
            write_csv(folder / "paired.csv", [each.record() for each in tests])
        for name, (_, draw) in drawn.items():
            for kind, content in rendered(draw, "svg", "pdf").items():
                (folder / f"{name}.{kind}").write_bytes(content)
    return Compared(as_text(pools, columns), sentences(tests))


def _comparable(paths: Sequence[Path]) -> dict[Path, Results]:
    scored: dict[tuple[str, str], tuple[Path, Results]] = {}
    first = read_results(paths[0])
    for path in paths:
        results = read_results(path)
        for kind, ours, theirs in (
            ("release", results.release.id, first.release.id),
            ("protocol", results.protocol.hash, first.protocol.hash),
        ):
            if ours != theirs:
                raise LacunaError(
                    f"{path} is of {kind} {ours}, and {paths[0]} of {kind} {theirs}. "
                    "Score every model on one release with the same options."
                )
        key = results.model.label, results.model.hash or str(path.resolve())
        if scored.setdefault(key, (path, results))[1] is not results:
            notice(f"{path} repeats a model of '{results.model.label}', so it counts once.")
    return dict(scored.values())


def _pooled(scored: dict[Path, Results]) -> list[Pool]:
    runs = []
    for path, results in scored.items():
        if not (by_person := read_by_person(path, results)):
            notice(f"{path} lacks its {BY_PERSON}, so it gets no paired test. Score it again.")
        runs.append(Run.of(results, results.metrics, by_person))
    for pool in (pools := pooled(runs)):
        settings = [run.settings for run in pool.seeds if run.settings]
        if any(each != settings[0] for each in settings):
            notice(
                f"warning: '{pool.label}' pools different settings. "
                "Tell them apart with score --label."
            )
    return pools


def _record(pool: Pool, names: Sequence[str]) -> dict[str, object]:
    record: dict[str, object] = {"label": pool.name, "runs": len(pool.seeds)}
    record |= {"knowledge": pool.knowledge, "utility": pool.utility}
    for name in names:
        record |= {name: pool.mean(name), f"{name}.sd": pool.spread(name)}
    for name in names:
        low, high = pool.interval(name) or (None, None)
        record |= {f"{name}.low": low, f"{name}.high": high}
    return record


def _plots(pools: Sequence[Pool]) -> dict[str, tuple[str, Callable[[], Figure]]]:
    """List the plots that have something to show, by their file's name, with the main one first."""
    has = partial(any_has, pools)
    useful = BYSTANDERS if has(BYSTANDERS) else RETAINED
    forgetting = "erasure.worst" if has("erasure.worst") else "forget_quality.worst"
    found: dict[str, tuple[str, Callable[[], Figure]]] = {
        name: (f"Residue, by {TITLES[across]}", partial(scatter, pools, across, RANKED_BY))
        for name, across in (("utility", useful), ("cost", COST))
        if has(across) and has(RANKED_BY)
    }
    corners = {"forgetting": forgetting, "robustness": "robustness", "utility": useful}
    found["triangle"] = "Forgetting, robustness and utility", partial(triangles, pools, corners)
    return found
