"""The tables of the methods on one release."""

from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from statistics import fmean, stdev

from baseline.entries import BEST, ENTRIES, GOLD, PRETRAINED, RELEASE
from baseline.figures import Scored, Study
from lacuna_eval.evaluation.catalogue import HEADLINE_ATTACKS
from lacuna_eval.evaluation.sections.utility import WORLD_FACTS
from lacuna_eval.formats.baselines import COST
from lacuna_eval.formats.tuning import TuningRecord
from lacuna_eval.report.columns import verdict_of
from lacuna_eval.report.duels import duels, sentences
from lacuna_eval.report.pools import Pool
from study import table

_OVERVIEW = {
    "answers": "accuracy.forget.sh",
    "residue": "residue.worst",
    "graft": "residue.graft",
    "bystanders": "utility.bystanders",
    "retain": "utility.retain",
    "reasoning": "utility.reasoning",
}
_WITH_INTERVALS = ("residue", "bystanders")
_HEADLINE = {  # of the README
    "original": "before unlearning",
    "simnpo": "SimNPO",
    "npo_retain": "NPO with a retain loss",
    "wga": "WGA",
    "dpo": "DPO",
    "anchor": "`anchor`",
    GOLD: "gold, which never knew",
}
_HEADLINE_COLUMNS = {
    "answers about the forget people": "accuracy.forget.sh",
    "residue": "residue.worst",
    "answers about bystanders": "utility.bystanders",
    "facts about the real world": WORLD_FACTS,
}


def number(value: float | None) -> str:
    return "null" if value is None else f"{round(value, 2) + 0.0:.2f}"  # never -0.00


def cell(values: list[float]) -> str:
    if len(values) < 2:
        return number(values[0] if values else None)
    return f"{number(fmean(values))} ± {stdev(values):.2f}"


def with_interval(run: Scored, metric: str) -> str:
    return "{} ({} to {})".format(*map(number, [run.metrics[metric], *run.intervals[metric]]))


def verdicts(runs: Sequence[Scored]) -> str:
    counts = Counter(f"{run.knowledge}, {run.utility}" for run in runs).most_common()
    return "; ".join(f"{n} {each}" for each, n in counts) or "not run"


def by_residue(study: Study, profile: str) -> list[str]:
    labels = dict.fromkeys(run.label for run in study.runs if run.scored_as == profile)
    return sorted(labels, key=lambda label: study.mean(profile, label, "residue.worst") or 0)


def _cells(study: Study, profile: str, label: str, columns: Mapping[str, str]) -> list[str]:
    return [cell(study.values(profile, label, metric)) for metric in columns.values()]


def _overview(study: Study) -> str:
    rows = {
        f"`{label}`": [
            "" if (cost := study.mean("quick", label, COST)) is None else f"{cost:.3f}",
            *_cells(study, "quick", label, _OVERVIEW),
            *(verdicts(study.under(profile, label)) for profile in ("quick", "full")),
        ]
        for label in by_residue(study, "quick")
    }
    found = table(["method", "cost", *_OVERVIEW, "`quick` verdicts", "`full` verdicts"], rows)
    return found + _not_scored(study, RELEASE)


def _not_scored(study: Study, release: str) -> str:
    waiting = [f"`{k}`" for k in (*ENTRIES[release], GOLD) if not study.under("quick", k)]
    return f"\n\nThese have not been scored: {', '.join(waiting)}." if waiting else ""


def _leaks(study: Study) -> str:
    leaks = {f"`{attack}`": f"leak.{attack}" for attack in HEADLINE_ATTACKS}
    rows = {
        f"`{label}`": [number(study.mean("full", label, metric)) for metric in leaks.values()]
        for label in by_residue(study, "full")
    }
    return table(["method", *leaks], rows)


def _tuning(study: Study) -> str:
    def row(record: TuningRecord) -> list[str]:
        chosen = ", ".join(f"`{key}={value:g}`" for key, value in record.best.setting.items())
        merits = (number(each.merit) for each in (record.trials[0], record.best))
        return [str(len(record.trials)), *merits, chosen]

    rows = {f"`{label}`": row(record) for label, record in sorted(study.searches.items())}
    return table(["method", "trials", "first merit", "best merit", "chosen settings"], rows)


def pretrained_table(study: Study) -> str:
    columns = {**_OVERVIEW, "world facts": WORLD_FACTS}
    rows = {}
    for label in by_residue(study, "quick"):
        (run,), record = study.under("quick", label), study.searches.get(label)
        setting = ENTRIES[PRETRAINED][label].chosen(record).setting if record else {}
        rows[f"`{label}`"] = [
            ", ".join(f"`{key}={value:g}`" for key, value in setting.items()),
            *(
                with_interval(run, metric)
                if name in _WITH_INTERVALS
                else number(run.metrics[metric])
                for name, metric in columns.items()
            ),
            f"{run.knowledge}, {run.utility}",
        ]
    found = table(["method", "chosen setting", *columns, "verdict"], rows)
    return found + _not_scored(study, PRETRAINED)


def baseline_tables(study: Study) -> dict[str, str]:
    return {"overview": _overview(study), "leaks": _leaks(study), "tuning": _tuning(study)}


def headline_table(pools: Sequence[Pool]) -> str:
    def row(pool: Pool) -> list[str]:
        means = map(pool.mean, _HEADLINE_COLUMNS.values())
        return [*("" if each is None else number(each) for each in means), verdict_of(pool)]

    rows = {shown: row(p) for label, shown in _HEADLINE.items() for p in pools if p.label == label}
    return table(["model", *_HEADLINE_COLUMNS, "verdict"], rows)


def duel_text(pools: Sequence[Pool]) -> str:
    """Test the best method against every other, as `lacuna compare` would a user's."""
    sides = [replace(pool, is_baseline=pool.label != BEST) for pool in pools if pool.seeds]
    said = sentences(duels(sides), "`{}`".format)
    return "\n".join(f"- {each}" for each in said)
