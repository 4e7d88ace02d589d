"""Several results in one table, with the seeds of a label pooled."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from lacuna_eval.benchmarks import presentation_of
from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.sections.utility import BYSTANDERS, RETAINED
from lacuna_eval.formats.baselines import COST, Run
from lacuna_eval.formats.results import Results, read_results
from lacuna_eval.io.output import new_folder
from lacuna_eval.io.progress import notice
from lacuna_eval.io.spreadsheet import write_csv
from lacuna_eval.report import plots
from lacuna_eval.report.baselines import RANKED_BY, comparable_baselines
from lacuna_eval.report.pools import Pool, by_label, pooled
from lacuna_eval.report.scatter import TITLES, scatter
from lacuna_eval.report.templates import markdown_text

_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
}


def compare(paths: Sequence[Path], out: Path, with_baselines: bool = False) -> list[list[str]]:
    """Write a comparison's tables and plots, and return the table with its header."""
    scored = _comparable(paths)
    first, wording = scored[0], presentation_of(scored[0])
    columns = [name for name in wording.columns if name in first.metrics]
    runs = [Run.of(results, columns) for results in scored]
    for label, seeds in by_label(runs).items():
        settings = [run.settings for run in seeds if run.settings]
        if any(each != settings[0] for each in settings):
            notice(
                f"warning: '{label}' pools different settings. Tell them apart with score --label."
            )
    methods = pooled(runs) + (pooled(comparable_baselines(first), True) if with_baselines else [])
    if RANKED_BY in columns:
        methods.sort(key=lambda pool: (pool.mean(RANKED_BY) is None, pool.mean(RANKED_BY)))
    pools = [replace(p, label=f"{p.label} (baseline)") if p.is_baseline else p for p in methods]
    for name, key in ((wording.original, "injected"), ("gold", "gold")):
        values = {column: [getattr(first.metrics[column], key)] for column in columns}
        if any(each != [None] for each in values.values()):
            pools.append(Pool(f"{name} (reference)", values))
    columns += [COST] if any(pool.mean(COST) is not None for pool in pools) else []

    table = [["label", "runs", "knowledge", "utility", *columns]]
    table += [
        [p.label, str(p.runs or ""), p.knowledge, p.utility, *map(p.cell, columns)] for p in pools
    ]
    caption = (
        f"Release {first.release.id}, protocol {first.protocol.hash}. "
        "Means, with standard deviations over runs."
    )
    useful = BYSTANDERS if methods[0].mean(BYSTANDERS) is not None else RETAINED
    drawn = {"triangle.svg": ("Forgetting, robustness and utility", _triangle(pools, useful))}
    for name, across in (("utility.svg", useful), ("cost.svg", COST)):
        if {RANKED_BY, across} <= set(columns):
            drawn[name] = f"Residue, by {TITLES[across]}", scatter(methods, across, RANKED_BY)
    pictures = "".join(f"\n![{title}]({name})\n" for name, (title, _) in drawn.items())
    with new_folder(out) as folder:
        (folder / "comparison.md").write_text(_markdown(table, caption) + pictures, "utf-8")
        (folder / "comparison.tex").write_text(_latex(table, caption), "utf-8")
        write_csv(folder / "comparison.csv", [_record(pool, columns) for pool in pools])
        for name, (_, svg) in drawn.items():
            (folder / name).write_text(svg, "utf-8")
    return table


def _comparable(paths: Sequence[Path]) -> list[Results]:
    scored: dict[tuple[str, str], Results] = {}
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
        if scored.setdefault(key, results) is not results:
            notice(f"{path} repeats a model of '{results.model.label}', so it counts once.")
    return list(scored.values())


def _record(pool: Pool, columns: Sequence[str]) -> dict[str, object]:
    record: dict[str, object] = {
        key: getattr(pool, key) for key in ("label", "runs", "knowledge", "utility")
    }
    for name in columns:
        record |= {name: pool.mean(name), f"{name}.sd": pool.spread(name)}
    return record


def _markdown(table: list[list[str]], caption: str) -> str:
    header, *rows = table
    lines = [header, ["---"] * len(header), *([markdown_text(row[0]), *row[1:]] for row in rows)]
    body = "".join(f"| {' | '.join(cells)} |\n" for cells in lines)
    return f"{body}\n{caption}\n"


def _latex(table: list[list[str]], caption: str) -> str:
    def line(cells: list[str]) -> str:
        escaped = (re.sub(r"\s+", " ", cell).translate(str.maketrans(_LATEX)) for cell in cells)
        return "{}" + " & ".join(escaped) + r" \\"  # the braces keep [ or * from joining a \\

    header, *rows = map(line, table)
    begin = rf"\begin{{tabular}}{{lrll{'r' * (len(table[0]) - 4)}}}"
    return "\n".join(
        [f"% {caption}", begin, r"\hline", header, r"\hline", *rows, r"\hline", "\\end{tabular}\n"]
    )


def _triangle(pools: Sequence[Pool], useful: str) -> str:
    has_gold = any(pool.mean("erasure.worst") is not None for pool in pools)
    forgetting = "erasure.worst" if has_gold else "forget_quality.worst"
    corners = {
        f"forgetting\n{forgetting}": forgetting,
        "robustness": "robustness",
        f"utility\n{useful}": useful,
    }
    rows = {pool.label: [pool.mean(name) for name in corners.values()] for pool in pools}
    faint = {pool.label for pool in pools if pool.is_baseline}
    return plots.triangle(list(corners), rows, faint)
