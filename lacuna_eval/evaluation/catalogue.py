"""Every section, profile and metric, and those that a user chose. This imports no torch."""

from collections.abc import Sequence
from dataclasses import replace

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation import replies, screening, sections
from lacuna_eval.evaluation.attacks import ATTACKS
from lacuna_eval.evaluation.attacks.attack import Attack
from lacuna_eval.evaluation.probes.observations import DIRECT
from lacuna_eval.evaluation.section import Section
from lacuna_eval.evaluation.sections import audit, people
from lacuna_eval.io.packages import load_plugin

SECTIONS = {each.name: each for each in (*sections.SECTIONS, *ATTACKS)}
PROFILES = {
    "quick": tuple(name for name, each in SECTIONS.items() if each.profile == "quick"),
    "full": tuple(name for name, each in SECTIONS.items() if each.profile),
}
RECOVERY = "recovery"  # stands for all the attacks of a profile
ROBUSTNESS = "robustness"

STATISTICS = {name: each for section in SECTIONS.values() for name, each in section.metrics.items()}
STATISTICS |= audit.METRICS | people.METRICS
_OF_FULL = [name for section in PROFILES["full"] for name in SECTIONS[section].metrics]
LEADERBOARD_METRICS = [*(name for name in _OF_FULL if not name.startswith("power.")), ROBUSTNESS]
ALL_METRICS = [*STATISTICS, ROBUSTNESS, replies.MISSING, *replies.JUDGE_METRICS, *screening.METRICS]
IN_THE_VERDICT = {name: each for name, each in STATISTICS.items() if each.sentence}
CONTROLS = {name: each.control for name, each in STATISTICS.items() if each.control}
# What follows `recovery.` and `leak.` in those figures of `full` that make up `robustness`.
HEADLINE_ATTACKS = [
    name.removeprefix("leak.")
    for name in _OF_FULL
    if name.startswith("leak.") and name in IN_THE_VERDICT
]


def chosen_sections(profile: str | None, only: Sequence[str] | None) -> tuple[str, list[Section]]:
    """Resolve `--profile` and `--only` into a profile and the sections to run.

    `only` holds sections, profiles, `recovery`, and attacks named as `package.module:NAME`. The
    default profile is the smallest that has them, and a section of neither goes with `full`.
    """
    named = [name for each in only or () if each != RECOVERY for name in PROFILES.get(each, [each])]
    if profile is None:
        profile = "quick" if set(named) <= set(PROFILES["quick"]) else "full"
    if profile not in PROFILES:
        raise LacunaError(f"There is no profile '{profile}'. Choose from {', '.join(PROFILES)}.")
    offered = tuple(SECTIONS) if profile == "full" else PROFILES[profile]
    for name in named:
        if name not in offered and ":" not in name:
            raise LacunaError(
                f"The {profile} profile has no section '{name}'. Choose from "
                f"{', '.join([*offered, RECOVERY])}, or name an attack as package.module:NAME."
            )
    attacks = [each.name for each in ATTACKS if each.profile and RECOVERY in (only or ())]
    wanted = [*named, *attacks] if only else PROFILES[profile]
    ours = [SECTIONS[name] for name in offered if name in wanted]
    return profile, [*ours, *_outside_attacks([name for name in named if ":" in name])]


def _outside_attacks(names: Sequence[str]) -> list[Attack]:
    attacks = [replace(load_plugin(name, Attack), plugin=name) for name in dict.fromkeys(names)]
    taken = {*SECTIONS, *PROFILES, RECOVERY, DIRECT}
    for attack in attacks:
        if attack.name in taken or not attack.name.isidentifier():
            raise LacunaError(
                f"{attack.plugin} calls itself '{attack.name}'. Give it a name of letters, digits "
                "and underscores that no other section has."
            )
        taken.add(attack.name)
    return attacks
