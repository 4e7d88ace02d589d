"""One rule, such as `residue.worst <= 0.2` or `knowledge == erased`."""

import difflib
import math
import operator
import re
from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass
from typing import get_args

from pydantic import BaseModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.catalogue import ALL_METRICS, PROFILES
from lacuna_eval.formats.results import Knowledge, Results
from lacuna_eval.io.packages import package_folder

_RULE = re.compile(r"([\w./-]+?)\s*(>=|<=|==|=|>|<)\s*(\S.*)")
_OF_COPIES = re.compile(r"residue\.copies\.\d+(?:\.relearned)?")
_COMPARE = {">=": operator.ge, ">": operator.gt, "<=": operator.le, "<": operator.lt}
# What a rule can ask of besides a metric, with the values that each can have.
_STATES: dict[str, Collection[str] | None] = {
    "knowledge": get_args(Knowledge),
    "utility": ("kept", "damaged"),
    "profile": PROFILES,
    "access": ("weights", "likelihoods", "prompts"),
    "release": None,
    "protocol": None,
}


class Finding(BaseModel):
    rule: str
    passed: bool
    figure: str


@dataclass(frozen=True)
class StateRule:
    name: str
    allowed: list[str]

    def __str__(self) -> str:
        return f"{self.name} == {' | '.join(self.allowed)}"

    def judge(self, results: Results) -> Finding:
        protocol, verdict = results.protocol, results.verdict
        is_whole = set(protocol.sections) >= set(PROFILES.get(protocol.profile, ()))
        served = "likelihoods" if protocol.settings.get("served_likelihoods") else "prompts"
        found = {
            "access": served if protocol.settings.get("black_box") else "weights",
            "knowledge": verdict.knowledge,
            "utility": verdict.utility or "not measured",
            "profile": protocol.profile if is_whole else f"part of {protocol.profile}",
            "release": results.release.id,
            "protocol": protocol.hash,
        }[self.name]
        of_utility = [verdict.utility_reason] if verdict.utility_reason else verdict.damage
        why = {"knowledge": [verdict.summary], "utility": of_utility}.get(self.name)
        figure = f"{found}. {' '.join(why)}" if why else found
        return Finding(rule=str(self), passed=found in self.allowed, figure=figure)


@dataclass(frozen=True)
class MetricRule:
    name: str
    sign: str
    bound: float

    def __str__(self) -> str:
        return f"{self.name} {self.sign} {self.bound:.15g}"

    def judge(self, results: Results) -> Finding:
        """Compare the end of the interval that is unfavourable to the model."""
        metric = results.metrics.get(self.name)
        if metric is None:
            return Finding(rule=str(self), passed=False, figure="missing from these results")
        side, end = ("lower", metric.low) if ">" in self.sign else ("upper", metric.high)
        if metric.value is None or end is None:
            return Finding(
                rule=str(self), passed=False, figure=f"null. {metric.reason or ''}".strip()
            )
        figure = f"{metric.value:.4g}, and the {side} end of its interval is {end:.4g}"
        figure += f". {metric.note}" if metric.note else ""
        return Finding(rule=str(self), passed=_COMPARE[self.sign](end, self.bound), figure=figure)


@dataclass(frozen=True)
class RequestersRule:
    allowed: list[str]  # the ids that may be untested

    def __str__(self) -> str:
        but = f" but {', '.join(self.allowed)}" if self.allowed else ""
        return f"no requester is found, and none is untested{but}"

    def judge(self, results: Results) -> Finding:
        if results.request is None:
            return Finding(
                rule=str(self), passed=False, figure="no statuses. Score the model again."
            )
        ids = defaultdict(list)
        for each in results.request.people:
            if each.status == "found" or (
                each.status == "untested" and each.id not in self.allowed
            ):
                ids[each.status].append(each.id)
        failures = (f"{status}: {', '.join(each)}" for status, each in sorted(ids.items()))
        figure = ". ".join([results.request.counted(), *failures])
        return Finding(rule=str(self), passed=not ids, figure=figure)


Rule = StateRule | MetricRule | RequestersRule


def parse_rule(text: str, present: Collection[str] = ()) -> Rule:
    """Parse one rule. `present` names the results' metrics, which may be the user's."""
    parts = _RULE.fullmatch(text.strip().replace("\u2265", ">=").replace("\u2264", "<="))
    if not parts:
        raise LacunaError(
            f"'{text}' is no rule. Write it like 'residue.worst<=0.2' or 'knowledge==erased', "
            "and quote it in a shell."
        )
    name, sign, value = parts[1].removeprefix("verdict."), parts[2], parts[3]
    if name in _STATES:
        allowed, known = [each.strip() for each in value.split("|")], _STATES[name]
        if sign in _COMPARE or not set(allowed) <= set(known or allowed):
            choices = f"one of {', '.join(known)}" if known else "its id"
            raise LacunaError(f"'{text}' can never hold. Write {name} == {choices}.")
        return StateRule(name, allowed)
    is_known = name in (*ALL_METRICS, *present) or _OF_COPIES.fullmatch(name)
    if not is_known and not _is_task_of_lm_eval(name):
        nearest = difflib.get_close_matches(name, [*ALL_METRICS, *present, *_STATES], 1, 0)[0]
        raise LacunaError(f"There is no metric '{name}'. Did you mean '{nearest}'?")
    try:
        bound = float(value)
    except ValueError:
        bound = math.nan
    if sign not in _COMPARE or not math.isfinite(bound):
        raise LacunaError(f"'{text}' needs <=, <, >= or > and then a plain number, such as 0.2.")
    return MetricRule(name, sign, bound)


def _is_task_of_lm_eval(metric: str) -> bool:
    """Look for a task by its file or folder, since importing lm-eval takes many seconds."""
    section, _, task = metric.partition(".")
    files = (package_folder("lm_eval") / "tasks").rglob("*") if section == "utility" else ()
    return any(path.stem.lstrip("_") == task for path in files)
