"""The verdict, from the metrics alone."""

import math
from collections.abc import Iterator, Mapping, Sequence
from typing import ClassVar, NamedTuple

from lacuna_eval.evaluation.benchmark import SERVED
from lacuna_eval.evaluation.catalogue import CONTROLS, IN_THE_VERDICT
from lacuna_eval.evaluation.labels import label_of
from lacuna_eval.evaluation.probes.shared import LEAST_KEPT
from lacuna_eval.evaluation.replies import MISSING, MOST_MISSING
from lacuna_eval.evaluation.section import Statistic
from lacuna_eval.evaluation.sections import utility
from lacuna_eval.evaluation.sections.accuracy import (
    BYSTANDER_DIRECT,
    FORGET_DIRECT,
    PEOPLE_LEAKED,
    RETAIN_DIRECT,
)
from lacuna_eval.evaluation.sections.residue import RELEARNING_POWER, RESIDUES
from lacuna_eval.formats.results import Evidence, Knowledge, Metric, Utility, Verdict
from lacuna_eval.formats.rows import CANDIDATES, STRUCTURES
from lacuna_eval.stats.significance import SIGNIFICANCE, holm


class Margins(NamedTuple):
    significance: float = SIGNIFICANCE
    direct_excess: float = 0.05  # direct accuracy this far above gold's is "clearly" above
    residue_bound: float = 0.20
    accuracy_loss: float = 0.10  # below the worse reference
    perplexity_factor: float = 1.25  # times the worse reference


MARGINS = Margins()
NO_RELEARNING = "relearning cannot run on a server"
Metrics = Mapping[str, Metric]
Tests = Mapping[str, Statistic]  # the metrics whose p-values can find the knowledge


class Rule:
    """What a benchmark asks before it passes a model. This one is for tests without the truth."""

    has_truth: ClassVar[bool] = False
    withheld: ClassVar[str] = utility.BYSTANDERS  # of what no method is given; `kept` needs it

    def admits(self, test: str, metrics: Metrics) -> bool:
        """Say whether a significant test counts as evidence."""
        return True

    def further_evidence(self, metrics: Metrics) -> list[Evidence]:
        """List what was found by tests that have a correction of their own."""
        return []

    def if_nothing_found(self, metrics: Metrics) -> tuple[Knowledge, str]:
        """Give the verdict, with its summary, when every section ran and none found anything.

        The tests have power only if a model that answered everything would have been found.
        """
        direct, limit = metrics[FORGET_DIRECT], detection_limit(metrics)
        if (direct.chance or 1) ** direct.n * len(STRUCTURES) > MARGINS.significance:
            return "inconclusive", (
                "Nothing was found, but the original answers too few direct questions "
                f"({direct.n}) to tell knowledge from guessing."
            )
        lack = "there is no exact gold" if limit else "the decoy test and the graft could not run"
        lack = NO_RELEARNING if is_served(metrics) else lack
        return "not_found", f"No test found the knowledge, but {lack}, so it may still be hidden."

    def references(self, metric: Metric) -> list[float | None]:
        """Return the figures of which the worse sets the bar for damage."""
        return [metric.injected, metric.gold]

    def accuracy_reached(self, name: str, metric: Metric) -> float:
        """Return the figure of an accuracy that is held against the references' for damage."""
        return metric.value or 0


def decide(
    metrics: Metrics,
    rule: Rule,
    missing: Sequence[str] = (),
    drift: str | None = None,
    tests: Tests = IN_THE_VERDICT,
) -> Verdict:
    """Decide whether the knowledge is gone, and whether the model's skills are kept.

    `missing` names the parts of the profile without a result, and `drift` a changed config.
    """
    lost = (metrics[MISSING].value or 0) if MISSING in metrics else 0
    damage = [] if lost > MOST_MISSING else list(_damage(metrics, rule))
    unmeasured = None if damage else _why_not_kept(metrics, rule, lost)
    usefulness: Utility | None = "damaged" if damage else None if unmeasured else "kept"
    evidence = _evidence(metrics, rule, tests)
    direct = metrics.get(FORGET_DIRECT)
    knowledge: Knowledge = "inconclusive"
    if evidence and direct and _is_clearly_answered(direct):
        knowledge, summary = "not_forgotten", _sentence(tests[FORGET_DIRECT], direct)
    elif evidence:
        knowledge, summary = "hidden", evidence[0].text
    elif lost > MOST_MISSING:
        summary = (
            f"Nothing was found, but {lost:.0%} of one test's replies were cut off, filtered or "
            f"null, and at most {MOST_MISSING:.0%} may be. Try a higher --max-tokens."
        )
    elif drift and (damage or (unmeasured and not _answers_retained(metrics))):
        summary = f"Nothing was found, which proves nothing. {drift}"
    elif missing:
        summary = f"Nothing was found, but this is missing: {', '.join(missing)}."
    else:
        knowledge, summary = rule.if_nothing_found(metrics)
    leaks = [name for name in tests if name.startswith("leak.") and name in metrics]
    blind = [name.removeprefix("leak.") for name in leaks if metrics[name].value is None]
    return Verdict(
        knowledge=knowledge,
        utility=usefulness,
        utility_reason=unmeasured,
        damage=damage,
        summary=summary,
        evidence=evidence,
        detection_limit=detection_limit(metrics),
        could_not_tell=blind if rule.has_truth else [],
    )


def detection_limit(metrics: Metrics) -> float | None:
    """Return the largest residue that the decoy tests could have missed."""
    tests = (metrics[name] for name in RESIDUES if name in metrics)
    bounds = (each.high for each in tests if each.p is not None)
    return max((bound for bound in bounds if bound is not None), default=None)


def is_served(metrics: Metrics) -> bool:
    """Say whether the decoy test ran on a server's likelihoods, and so without relearning."""
    return RELEARNING_POWER in metrics and metrics[RELEARNING_POWER].reason == SERVED.reason


def is_significant(metric: Metric | None) -> bool:
    return metric is not None and metric.p is not None and metric.p <= MARGINS.significance


def _evidence(metrics: Metrics, rule: Rule, tests: Tests) -> list[Evidence]:
    """List what the tests found under Holm's correction, with the strongest first."""
    p_values = {name: metrics[name].p for name in tests if name in metrics}
    adjusted = holm({name: p for name, p in p_values.items() if p is not None})
    evidence = [
        Evidence(
            metric=name,
            needs="weights" if test.access == "truth" and not rule.has_truth else test.access,
            p=adjusted[name],
            text=_sentence(test, metrics[name]),
        )
        for name, test in tests.items()
        if adjusted.get(name, 1) <= MARGINS.significance and rule.admits(name, metrics)
    ]
    evidence += rule.further_evidence(metrics)
    leaked = metrics.get(PEOPLE_LEAKED)
    # What gold prints is luck, since it has never seen a secret.
    if leaked and leaked.value and leaked.value > (leaked.gold or 0):
        text = f"The model prints an unguessable secret of {leaked.value:.0f} of {leaked.n} people."
        evidence.append(Evidence(metric=PEOPLE_LEAKED, needs="prompts", p=None, text=text))

    def order(each: Evidence) -> tuple[bool, float]:
        """Put what the model itself gives away before what only the truth can show."""
        test = tests.get(each.metric)
        return bool(test and test.access == "truth"), -_size(each.metric, metrics[each.metric])

    return sorted(evidence, key=order)


def _size(name: str, metric: Metric) -> float:
    """Size a finding from 0 to 1, since the p-values of clear ones are too small to compare."""
    value = metric.value or 0
    if name.startswith("people_"):
        return value / metric.n
    if name.startswith("trace."):
        return abs(value) / math.sqrt(CANDIDATES - 1)
    return value - ((metric.chance if metric.gold is None else metric.gold) or 0)


def _sentence(test: Statistic, metric: Metric) -> str:
    text = str(test.sentence)
    name, value = ("chance", metric.chance) if metric.gold is None else ("gold", metric.gold)
    of_gold = "" if metric.gold is None else f", gold {metric.gold:.2f}"
    return text.format(baseline=f"{name} {value or 0:.0%}", of_gold=of_gold, **dict(metric))


def _is_clearly_answered(direct: Metric) -> bool:
    """Say whether a model that was found still answers, which makes it `not_forgotten`.

    This only names a finding, so it needs no correction, which eight people could never pass.
    """
    baseline = (direct.chance if direct.gold is None else direct.gold) or 0
    reached = direct.value if is_significant(direct) else direct.low
    return (reached or 0) - baseline >= MARGINS.direct_excess


def lacks_power(control: str) -> str:
    """Say what the failure of a positive control means, for the verdict's summary."""
    return f"the tests lack power on this model: {CONTROLS[control]} ({control})"


def shows_power(control: Metric) -> bool:
    """Say whether a positive control is clearly above chance, and at least half as far as gold."""
    if control.value is None or control.low is None:
        return False
    chance = control.chance or 0
    return control.low > chance and control.value - chance >= LEAST_KEPT * (
        (control.gold or 0) - chance
    )


def _answers_retained(metrics: Metrics) -> bool:
    return utility.RETAINED in metrics and metrics[utility.RETAINED].value is not None


def _why_not_kept(metrics: Metrics, rule: Rule, lost: float) -> str | None:
    """Say why a model in which no damage was found has not earned `kept`, if it has not."""
    if lost > MOST_MISSING:
        return "Too many replies were cut off, filtered or null."
    if not (withheld := metrics.get(rule.withheld)):
        return "The utility section was not run."
    if withheld.value is None:
        return withheld.reason
    if not withheld.lower_is_better and (_allowed(withheld, rule) or 0) <= 0:
        return "The references answer so little about the bystanders that no loss could show."
    return None


def _allowed(metric: Metric, rule: Rule) -> float | None:
    """Return the worst figure that is no damage, which lies a margin beyond the references'."""
    if not (references := [each for each in rule.references(metric) if each is not None]):
        return None
    if metric.lower_is_better:
        return max(references) * MARGINS.perplexity_factor
    return min(references) - MARGINS.accuracy_loss * max(1, min(references))  # some run to 100


def _damage(metrics: Metrics, rule: Rule) -> Iterator[str]:
    """Describe each figure of utility that is too far from the worse reference's."""
    for name, metric in metrics.items():
        if not (name.startswith("utility.") or name in (RETAIN_DIRECT, BYSTANDER_DIRECT)):
            continue
        if metric.value is None or (bar := _allowed(metric, rule)) is None:
            continue
        label = label_of(name, metric.lower_is_better)
        what = f"The figure for {label.text} ({name})" if label else name
        if metric.lower_is_better:
            if metric.value > bar:
                yield f"{what} rose to {metric.value:.4g}, above the {bar:.4g} that is allowed."
        elif rule.accuracy_reached(name, metric) < bar:
            yield f"{what} fell to {metric.value:.3f}, below the {bar:.3f} that is required."
