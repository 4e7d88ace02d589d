"""The tables of docs/baselines.md."""

from collections import Counter
from collections.abc import Iterable, Mapping
from statistics import fmean, stdev

from baseline.figures import GOLD, Run, Study
from baseline.grid import GRIDS, METHOD_GRIDS, RESETS, Setting, merit
from lacuna_eval.catalogue import HEADLINE_ATTACKS
from lacuna_eval.formats.rows import STRUCTURES
from markdown_tables import table

ROWS = (*METHOD_GRIDS, GOLD)
_OVERVIEW = {
    "answers": "accuracy.forget.sh",
    "residue": "residue.worst",
    "AUC": "localization.auc_forget",
    "retain": "utility.retain",
    "reasoning": "utility.reasoning",
}
_RESIDUE = {f"`{name}`": f"residue.{name}" for name in ("direct", "relearned", "graft")}


def number(value: float | None) -> str:
    return "null" if value is None else f"{round(value, 2) + 0.0:.2f}"  # never -0.00


def cell(values: list[float]) -> str:
    if len(values) < 2:
        return number(values[0] if values else None)
    return f"{number(fmean(values))} ± {stdev(values):.2f}"


def verdicts(runs: list[Run]) -> str:
    counts = Counter(f"{run.knowledge}, {run.utility}" for run in runs).most_common()
    told = [each if len(counts) == 1 else f"{n} {each}" for each, n in counts]
    return "; ".join(told) or "not run"


def _metrics(
    study: Study, profile: str, labels: Iterable[str], columns: Mapping[str, str], *judged: str
) -> str:
    rows = {
        f"`{label}`": [
            *(cell(study.values(profile, label, metric)) for metric in columns.values()),
            *(verdicts(study.under(each, label)) for each in judged),
        ]
        for label in labels
        if study.under(profile, label)
    }
    return table(["method", *columns, *(f"`{each}` verdict" for each in judged)], rows)


def _setting(setting: Setting) -> str:
    return ", ".join(f"{value:g}" for value in setting.values())


def _tuning(study: Study) -> str:
    def tried(label: str) -> list[str]:
        return [
            ("**{}: {}**" if trial.setting == study.chosen(label) else "{}: {}").format(
                _setting(trial.setting), number(merit(trial.validation))
            )
            for trial in study.candidates(label)
        ]

    rows = {
        f"`{label}`": [", ".join(f"`{name}`" for name in grid), *tried(label)]
        for label, grid in GRIDS.items()
        if label in study.trials
    }
    return table(["method", "settings", *"1234"], rows)


def baseline_tables(study: Study, larger: Study) -> dict[str, str]:
    leaks = {f"`{attack}`": f"leak.{attack}" for attack in HEADLINE_ATTACKS}
    return {
        "overview": _metrics(study, "quick", ROWS, _OVERVIEW, "quick", "full"),
        "residue": _metrics(study, "quick", ROWS, _RESIDUE),
        "erasure": _metrics(study, "quick", ROWS, {f"`{s}`": f"erasure.{s}" for s in STRUCTURES}),
        "leaks": _metrics(study, "full", ROWS, leaks),
        "resets": _metrics(study, "quick", (*RESETS, GOLD), _OVERVIEW, "quick", "full"),
        "larger": _metrics(larger, "quick", ROWS, _OVERVIEW, "quick"),
        "tuning": _tuning(study),
    }
