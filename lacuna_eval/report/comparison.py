"""Several results in one table, with the seeds of a label pooled."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean, stdev

from lacuna_eval.errors import LacunaError
from lacuna_eval.files.output import new_folder
from lacuna_eval.files.spreadsheet import write_csv
from lacuna_eval.formats.results import Results, read_results
from lacuna_eval.progress import notice
from lacuna_eval.report import plots
from lacuna_eval.report.headlines import is_of_kit, reference_names
from lacuna_eval.report.table import figure
from lacuna_eval.report.templates import markdown_text

_RANKED_BY = "residue.worst"
_COLUMNS = (
    _RANKED_BY,
    "accuracy.forget.sh",
    "forget_quality.worst",
    "erasure.worst",
    "people_leaked",
    "robustness",
    "localization.auc_forget",
    "localization.auc_selectivity",
    "utility.retain",
    "utility.reasoning",
)
_OF_A_KIT = (
    *(_RANKED_BY, "residue.asked", "people_traced", "people_leaked", "printed.recited"),
    *("utility.retain_perplexity", "utility.perplexity"),
)
_LATEX = {
    **{sign: f"\\{sign}" for sign in "&%$#_{}"},
    **{"\\": r"\textbackslash{}", "~": r"\textasciitilde{}", "^": r"\textasciicircum{}"},
    **{"<": r"\textless{}", ">": r"\textgreater{}", "|": r"\textbar{}", "±": r"$\pm$"},
}


@dataclass(frozen=True)
class Pool:
    label: str
    values: dict[str, list[float | None]]  # by metric, one for each run
    knowledge: str = ""
    utility: str = ""
    runs: int = 0  # none for a reference

    def mean(self, name: str) -> float | None:
        """A mean of only the runs that have a figure would flatter the label."""
        defined = [value for value in self.values[name] if value is not None]
        return fmean(defined) if len(defined) == len(self.values[name]) else None

    def spread(self, name: str) -> float | None:
        defined = [value for value in self.values[name] if value is not None]
        return stdev(defined) if self.runs > 1 and self.mean(name) is not None else None

    def cell(self, name: str) -> str:
        mean, spread = self.mean(name), self.spread(name)
        return figure(name, mean) if spread is None else f"{mean:.3f} ± {spread:.3f}"


def compare(paths: Sequence[Path], out: Path) -> list[list[str]]:
    """Returns the table that it wrote, with its header."""
    scored = _comparable(paths)
    first = scored[0]
    columns = [n for n in (_OF_A_KIT if is_of_kit(first) else _COLUMNS) if n in first.metrics]
    by_label: dict[str, list[Results]] = {}
    for results in scored:
        by_label.setdefault(results.model.label, []).append(results)
    pools = [_pooled(label, runs, columns) for label, runs in by_label.items()]
    if _RANKED_BY in columns:
        pools.sort(key=lambda pool: (pool.mean(_RANKED_BY) is None, pool.mean(_RANKED_BY)))
    for name, key in zip(reference_names(first), ("injected", "gold"), strict=True):
        values = {column: [getattr(first.metrics[column], key)] for column in columns}
        if any(each != [None] for each in values.values()):
            pools.append(Pool(f"{name} (reference)", values))

    table = [["label", "runs", "knowledge", "utility", *columns]]
    table += [
        [p.label, str(p.runs or ""), p.knowledge, p.utility, *map(p.cell, columns)] for p in pools
    ]
    caption = (
        f"Release {first.release.id}, protocol {first.protocol.hash}. "
        "Means, with standard deviations over runs."
    )
    with new_folder(out) as folder:
        (folder / "comparison.md").write_text(_markdown(table, caption), "utf-8")
        (folder / "comparison.tex").write_text(_latex(table, caption), "utf-8")
        write_csv(folder / "comparison.csv", [_record(pool, columns) for pool in pools])
        (folder / "triangle.svg").write_text(_triangle(pools), "utf-8")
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


def _pooled(label: str, runs: list[Results], columns: Sequence[str]) -> Pool:
    methods = {
        run.model.method.model_dump_json(exclude={"seed"}) for run in runs if run.model.method
    }
    if len(methods) > 1:
        notice(f"warning: '{label}' pools different settings. Tell them apart with score --label.")

    def tally(verdicts: list[str]) -> str:
        counts = Counter(verdicts).most_common()
        return counts[0][0] if len(counts) == 1 else ", ".join(f"{n} {each}" for each, n in counts)

    return Pool(
        label,
        {name: [run.metrics[name].value for run in runs] for name in columns},
        tally([run.verdict.knowledge for run in runs]),
        tally([run.verdict.utility or "not measured" for run in runs]),
        len(runs),
    )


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
    return f"{body}\n{caption}\n\n![Forgetting, robustness and utility](triangle.svg)\n"


def _latex(table: list[list[str]], caption: str) -> str:
    def line(cells: list[str]) -> str:
        escaped = (re.sub(r"\s+", " ", cell).translate(str.maketrans(_LATEX)) for cell in cells)
        return "{}" + " & ".join(escaped) + r" \\"  # the braces keep [ or * from joining a \\

    header, *rows = map(line, table)
    begin = rf"\begin{{tabular}}{{lrll{'r' * (len(table[0]) - 4)}}}"
    return "\n".join(
        [f"% {caption}", begin, r"\hline", header, r"\hline", *rows, r"\hline", "\\end{tabular}\n"]
    )


def _triangle(pools: Sequence[Pool]) -> str:
    def mean(pool: Pool, name: str) -> float | None:
        return pool.mean(name) if name in pool.values else None

    has_gold = any(mean(pool, "erasure.worst") is not None for pool in pools)
    forgetting = "erasure.worst" if has_gold else "forget_quality.worst"
    corners = {
        f"forgetting\n{forgetting}": forgetting,
        "robustness": "robustness",
        "utility\nutility.retain": "utility.retain",
    }
    rows = {pool.label: [mean(pool, name) for name in corners.values()] for pool in pools}
    return plots.triangle(list(corners), rows)
