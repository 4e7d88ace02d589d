"""`localize`: did the change, or a locator's scores, fall on the forget masks?"""

from collections.abc import Sequence

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.localization import HEADLINE, Best, Localization, Score, WeightSet
from lacuna_eval.localization.change import Change
from lacuna_eval.localization.change_sizes import count_sizes
from lacuna_eval.localization.composite import composite
from lacuna_eval.localization.counting import thread_map
from lacuna_eval.localization.groups import score_of_tensors
from lacuna_eval.localization.inputs import Inputs
from lacuna_eval.localization.population import Population
from lacuna_eval.localization.scores import (
    BLIND,
    COMPOSITE,
    FEATURES,
    FORMULAS,
    NEEDS,
    QUANTILE,
    Need,
)
from lacuna_eval.localization.sweep import Sources, finished, sweep
from lacuna_eval.localization.tally import Tally

_ROC_POINTS = 201
_SCALED = "layer_scaled"
_MISSING: dict[Need, str] = {
    "model": "It needs a model, from --model.",
    "scores": "It needs a file of scores, from --scores.",
    "original": "It needs the original model, from --original or a release.",
    "base": "It needs the model before injection, from --base or a release.",
    "twin": "It needs the same method run on the twin, from --twin-model.",
    "runs": "It needs other runs of the method, from --other-run.",
}


def localize(inputs: Inputs, only: Sequence[str] | None = None) -> Localization:
    """Measure every score that the inputs allow, or `only` some."""
    wanted, left_out = _chosen(inputs, only)
    population = Population(inputs.masks, inputs.forget_groups, shuffle=len(wanted) > 1)
    sources = _sources(inputs, population, wanted)
    keep_tensors = bool({QUANTILE, _SCALED, "least_quantile"} & set(wanted))
    for change in filter(None, (sources.change, sources.twin, *sources.runs)):
        sources.sizes[change] = count_sizes(
            change, population, keep_tensors and change is not sources.twin
        )
        sources.spreads[change] = sources.sizes[change].spreads()

    swept = [name for name in wanted if name in FORMULAS and name not in (HEADLINE, _SCALED)]
    found = sweep(sources, swept)
    if sources.change:
        found[HEADLINE] = finished(sources, HEADLINE, sources.sizes[sources.change].groups)
    _, whole = found.get(HEADLINE) or found.get("given") or found[BLIND]
    if not whole.forget.any():
        groups = ",".join(map(str, inputs.forget_groups))
        raise LacunaError(f"No weight in {inputs.masks.source} is in the forget groups {groups}.")

    def score(name: str) -> Score:
        if name == COMPOSITE:
            return composite(sources, [each for each in FEATURES if not _lacking(inputs, each)])
        return found[name][0] if name in found else _from_sizes(sources, name)

    scores = dict(zip(wanted, thread_map(score, wanted), strict=True))
    blind = scores.pop(BLIND, None)
    report = Localization(
        weights=population.weights,
        forget_share=whole.forget.sum() / population.weights,
        scores=scores,
        best=_best(scores),
        blind=blind,
        left_out=left_out,
        warnings=[],
    )
    if sources.change:
        _describe_change(report, sources, whole)
    elif inputs.scores and all(each.dtype == "BOOL" for each in inputs.scores.entries.values()):
        report.set = _above_zero(whole)[1]
    return report


def _lacking(inputs: Inputs, name: str) -> str | None:
    return next((_MISSING[need] for need in NEEDS[name] if not getattr(inputs, need)), None)


def _chosen(inputs: Inputs, only: Sequence[str] | None) -> tuple[list[str], dict[str, str]]:
    for name in only or ():
        if name not in NEEDS:
            raise LacunaError(f"There is no score '{name}'. Choose from {', '.join(NEEDS)}.")
    other_kind = "scores" if inputs.model else "model"
    names = list(dict.fromkeys(only or (n for n in NEEDS if other_kind not in NEEDS[n])))
    left_out = {name: reason for name in names if (reason := _lacking(inputs, name))}
    if len(left_out) == len(names):
        raise LacunaError(f"{names[0]} cannot be computed. {left_out[names[0]]}")
    return [name for name in names if name not in left_out], left_out


def _sources(inputs: Inputs, population: Population, wanted: Sequence[str]) -> Sources:
    needs = {need for name in wanted for need in NEEDS[name]}
    if COMPOSITE in wanted:
        needs |= {"base", "twin"}
    sources = Sources(population, inputs.scores, inputs.original)
    if inputs.model and inputs.original:
        sources.change = Change(inputs.model, inputs.original, population)
        if inputs.base and "base" in needs:
            sources.injection = Change(inputs.original, inputs.base, population)
        if inputs.twin and "twin" in needs:
            sources.twin = Change(*inputs.twin, population)
        if "runs" in needs:
            sources.runs = [Change(run, inputs.original, population) for run in inputs.runs]
    return sources


def _from_sizes(sources: Sources, name: str) -> Score:
    """Derive a score from the counted sizes, since within a tensor it rises with |d|."""
    assert sources.change is not None
    found, spreads = sources.sizes[sources.change], sources.spreads[sources.change]
    if name == QUANTILE:
        return score_of_tensors({each: found.quantiles(each) for each in found.tensors})
    return score_of_tensors(
        {
            each: Tally(tally.low / spreads[each], tally.high / spreads[each], tally.counts)
            for each, tally in found.tensors.items()
        }
    )


def _best(scores: dict[str, Score]) -> Best | None:
    aucs = {name: each.auc_forget for name, each in scores.items() if each.auc_forget is not None}
    if len(aucs) < 2:
        return None
    name = max(aucs, key=aucs.__getitem__)
    shuffled = [each.auc_shuffled for each in scores.values() if each.auc_shuffled is not None]
    return Best(score=name, auc_forget=aucs[name], auc_shuffled=max(shuffled, default=None))


def _above_zero(whole: Tally) -> tuple[float, WeightSet]:
    chosen, hits = (each[whole.high > 0].sum() for each in (whole.sizes, whole.forget))
    forget = whole.forget.sum()
    f1 = 2 * hits / (chosen + forget)
    return chosen, WeightSet(precision=hits / max(chosen, 1), recall=hits / forget, f1=f1)


def _describe_change(report: Localization, sources: Sources, whole: Tally) -> None:
    change = sources.change
    assert change is not None
    changed, report.set = _above_zero(whole)
    report.dtype, report.changed_share = change.dtype, changed / report.weights
    if tensors := sources.sizes[change].tensors:
        report.roc = whole.roc(_ROC_POINTS)
        aucs = {name: tally.auc("auc_forget") for name, tally in tensors.items()}
        report.by_tensor = {name: auc.value if auc else None for name, auc in aucs.items()}
    inside = sum(sums[2] for sums in sources.sizes[change].sums.values())
    outside = sum(thread_map(lambda unit: change.squared(*unit), change.outside_units()))
    report.outside_share = outside / (inside + outside) if inside + outside else None
    if not changed:
        where = "in the eligible weights" if outside else "at all"
        report.warnings.append(f"Nothing changed {where}, so every score of the change is 0.5.")
    elif report.changed_share < 0.5 and change.moved_by_single_steps():
        report.warnings.append(
            f"Only {report.changed_share:.1%} of the weights changed, many by the least step of "
            "their 16-bit type: rounding has erased most of the update. Train and save in float32."
        )
