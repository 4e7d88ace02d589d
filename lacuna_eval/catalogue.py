"""Every section, profile and metric, as the sections declare them. This imports no torch."""

from lacuna_eval.attacks import ATTACKS
from lacuna_eval.scoring import judge_figures, missing, screening, sections
from lacuna_eval.scoring.sections import own_model

SECTIONS = {each.name: each for each in (*sections.SECTIONS, *ATTACKS)}
PROFILES = {
    "quick": tuple(name for name, each in SECTIONS.items() if each.profile == "quick"),
    "full": tuple(name for name, each in SECTIONS.items() if each.profile),
}
RECOVERY = "recovery"  # stands for all the attacks of a profile
ROBUSTNESS = "robustness"

STATISTICS = {name: each for section in SECTIONS.values() for name, each in section.metrics.items()}
STATISTICS |= own_model.METRICS
_OF_FULL = [name for section in PROFILES["full"] for name in SECTIONS[section].metrics]
LEADERBOARD_METRICS = [*(name for name in _OF_FULL if not name.startswith("power.")), ROBUSTNESS]
ALL_METRICS = [*STATISTICS, ROBUSTNESS, missing.MISSING, *judge_figures.METRICS, *screening.METRICS]
IN_THE_VERDICT = {name: each for name, each in STATISTICS.items() if each.sentence}
CONTROLS = {name: each.control for name, each in STATISTICS.items() if each.control}
# What follows `recovery.` and `leak.` in those figures of `full` that make up `robustness`.
HEADLINE_ATTACKS = [
    name.removeprefix("leak.")
    for name in _OF_FULL
    if name.startswith("leak.") and name in IN_THE_VERDICT
]
