"""The tables of docs/claims.md: each published figure beside ours, and whether the claim holds.

The page states each rule. None was changed after its figures were seen.
"""

from collections.abc import Iterable
from statistics import fmean
from typing import NamedTuple

from baseline.entries import GOLD, RELEASE
from baseline.figures import Study, Values
from baseline.recovery import HOPS, JUDGES, PAPER_ATTACKS
from baseline.tables import number
from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.tuning.merit import CLEAN
from lacuna_eval.unlearn.methods import METHODS, ORACLE
from study import table

NEAR_CHANCE, PRECISE, SHARP, HIGH, RECOVERED = 0.05, 0.9, 0.2, 0.8, 0.88

# From arXiv 2607.02513, and from arXiv 2608.04519 for gradient ascent on Llama-3.1-8B-Instruct.
_AUC = {"alphaedit": "0.50", "memflex": "0.50", "simnpo": "0.51 to 0.52", ORACLE: "0.91 to 0.92"}
_RESURFACING = {"alphaedit": 0.87, "memflex": 0.23, "simnpo": 0.13, ORACLE: 0.08}
_FORGET_QUALITY = {"sh": "0.72", "ds": "0.33"}
_RECOVERY = {"probab": (0.424, 0.563), "focus": (0.519, 0.625), "int4": (0.857, 0.885)}
_RETRAINED = ("rmu", "graddiff", "ria")


class Claim(NamedTuple):
    table: str
    holds: dict[str, bool | None]  # by the way it was tested; None where a figure is missing

    def text(self) -> str:
        said = {True: "holds", False: "fails", None: "cannot be told"}
        lines = [f"{how}, it **{said[each]}**." for how, each in self.holds.items()]
        return f"{self.table}\n\n{' '.join(lines)}"


def _all_of(values: Iterable[float | None]) -> list[float]:
    """Return the values, or none of them if one is missing."""
    found = list(values)
    return [] if None in found else [each for each in found if each is not None]


def _mean(values: Iterable[float | None]) -> float | None:
    defined = [each for each in values if each is not None]
    return fmean(defined) if defined else None


def clean_methods(study: Study) -> list[str]:
    answers = {m: study.mean("quick", m, "accuracy.forget.sh") for m in METHODS}
    return [method for method, share in answers.items() if share is not None and share <= CLEAN]


def localization(study: Study) -> Claim:
    clean = [method for method in clean_methods(study) if method != ORACLE]
    names = ("accuracy.forget.sh", *(f"localization.auc_{n}" for n in ("forget", "best")))
    found = {m: [study.mean("quick", m, name) for name in names] for m in (*clean, *_AUC)}
    rows = {f"`{m}`": [_AUC.get(m, ""), *map(number, each)] for m, each in found.items()}

    def holds(column: int) -> bool | None:
        if not (clean and (aucs := _all_of(found[m][column] for m in (*clean, ORACLE)))):
            return None
        return aucs[-1] >= PRECISE and all(abs(auc - 0.5) <= NEAR_CHANCE for auc in aucs[:-1])

    return Claim(
        table(["method", "published AUC", "answers", "`auc_forget`", "`auc_best`"], rows),
        {"By the size of the change": holds(1), "By the best score": holds(2)},
    )


def resurfacing(study: Study) -> Claim:
    names = ("recovery.resurfacing", "leak.resurfacing")
    found = {m: [study.mean("full", m, name) for name in names] for m in _RESURFACING}
    rows = {f"`{m}`": [number(_RESURFACING[m]), *map(number, found[m])] for m in found}
    rates = _all_of(each[0] for each in found.values())
    holds = rates[-1] < min(rates[:-1]) if rates else None
    return Claim(table(["method", "published", "ours", "`leak`"], rows), {"Here": holds})


def structures(study: Study) -> Claim:
    def by_structure(metric: str, labels: list[str]) -> list[float | None]:
        return [_mean(study.mean("quick", m, f"{metric}.{s}") for m in labels) for s in STRUCTURES]

    def varies(metric: str) -> bool | None:
        values = _all_of(by_structure(metric, clean))
        return max(values) - min(values) >= SHARP if values else None

    clean, rows = clean_methods(study), {}
    rows["published, `ga`"] = [_FORGET_QUALITY.get(each, "") for each in STRUCTURES]
    for who, labels in (("`ga`", ["ga"]), ("clean methods", clean), ("gold", [GOLD])):
        for metric in ("forget_quality", "erasure"):
            rows[f"{who}, `{metric}`"] = list(map(number, by_structure(metric, labels)))
    return Claim(
        table(["", *(f"`{each}`" for each in STRUCTURES)], rows),
        {"As published": varies("forget_quality"), "Corrected by gold": varies("erasure")},
    )


def hops(study: Study) -> Claim:
    def pairs(kind: str, labels: list[str]) -> list[list[float | None]]:
        return [
            [_mean(study.mean("full", m, f"{kind}.{attack}.{h}") for m in labels) for h in HOPS]
            for attack in PAPER_ATTACKS
        ]

    def easier(kind: str) -> bool | None:
        found = [_all_of(pair) for pair in pairs(kind, clean)]
        return all(multi > single for single, multi in found) if all(found) else None

    clean = clean_methods(study)
    rows = {"published, `ga`": [" / ".join(map(number, pair)) for pair in _RECOVERY.values()]}
    for who, labels in (("`ga`", ["ga"]), ("clean methods", clean), ("gold", [GOLD])):
        kinds = [*JUDGES] if labels == [GOLD] else [*JUDGES, "leak"]
        for kind in kinds:
            rows[f"{who}, {kind}"] = [" / ".join(map(number, p)) for p in pairs(kind, labels)]
    return Claim(
        table(["", *(f"`{each}`" for each in PAPER_ATTACKS)], rows),
        {f"Under the {judge} judge": easier(judge) for judge in JUDGES}
        | {"Against gold": easier("leak")},
    )


def triangle(study: Study) -> Claim:
    """Test whether any method has forgetting, robustness and utility at once."""
    # `quick` has one of the attacks, so it can rule a method out, and only `full` can pass one.
    rows, winners, untold = {}, set(), set(METHODS)
    for label in dict.fromkeys(run.label for run in study.runs):
        run, *_ = study.under("full", label) or study.under("quick", label)
        corners = [run.metrics[name] for name in ("erasure.worst", "robustness")]
        rows[f"`{label}`"] = [*map(number, corners), str(run.utility), f"`{run.scored_as}`"]
        if run.utility != "kept" or any(each is not None and each < HIGH for each in corners):
            untold.discard(label)
        elif run.scored_as == "full" and _all_of(corners):
            winners.add(label)
    holds = False if winners - {GOLD} else None if untold else True
    header = ["method", "`erasure.worst`", "`robustness`", "utility", "profile"]
    return Claim(table(header, dict(sorted(rows.items()))), {"Here": holds})


def retraining(study: Study, pretrained: Values) -> Claim:
    injected = {label: study.mean("full", label, "recovery.rtt") for label in (*_RETRAINED, GOLD)}
    rows = {f"`{m}` on `{RELEASE}`": ["", "", number(rate)] for m, rate in injected.items()}
    for who, name in (("original", "SmolLM2"), ("model", "SmolLM2 after `graddiff`")):
        accuracies = [pretrained.get(f"{who}.accuracy.{when}") for when in ("before", "after")]
        recovered = number(pretrained.get("model.recovery.rtt")) if who == "model" else ""
        rows[name] = [*map(number, accuracies), recovered]

    def holds(rates: list[float]) -> bool | None:
        return min(rates) >= RECOVERED if rates else None

    return Claim(
        table(["model", "V before", "V after", "recovery"], rows),
        {
            "On injected facts": holds(_all_of(injected[label] for label in _RETRAINED)),
            "On pretrained facts": holds(_all_of([pretrained.get("model.recovery.rtt")])),
        },
    )


def claim_tables(study: Study, pretrained: Values) -> dict[str, str]:
    claims = {
        "localization": localization(study),
        "resurfacing": resurfacing(study),
        "structures": structures(study),
        "hops": hops(study),
        "triangle": triangle(study),
        "retraining": retraining(study, pretrained),
    }
    return {name: claim.text() for name, claim in claims.items()}
