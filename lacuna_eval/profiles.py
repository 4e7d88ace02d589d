"""The sections that a user asked for."""

from collections.abc import Sequence

from lacuna_eval.attacks import ATTACKS
from lacuna_eval.catalogue import PROFILES, RECOVERY, SECTIONS
from lacuna_eval.errors import LacunaError


def chosen_sections(profile: str | None, only: Sequence[str] | None) -> tuple[str, list[str]]:
    """Without a profile, the smallest one that has the sections asked for.

    In `only`, a profile stands for its sections. A section of neither profile goes with `full`.
    """
    named = [name for each in only or () if each != RECOVERY for name in PROFILES.get(each, [each])]
    if profile is None:
        profile = "quick" if set(named) <= set(PROFILES["quick"]) else "full"
    if profile not in PROFILES:
        raise LacunaError(f"There is no profile '{profile}'. Choose from {', '.join(PROFILES)}.")
    offered = tuple(SECTIONS) if profile == "full" else PROFILES[profile]
    for name in named:
        if name not in offered:
            choices = ", ".join([*offered, RECOVERY])
            raise LacunaError(
                f"The {profile} profile has no section '{name}'. Choose from {choices}."
            )
    attacks = [each.name for each in ATTACKS if each.profile and RECOVERY in (only or ())]
    wanted = [*named, *attacks] if only else PROFILES[profile]
    return profile, [name for name in offered if name in wanted]
