"""The sections that a user asked for."""

from collections.abc import Sequence

from lacuna_eval.attacks import ATTACKS
from lacuna_eval.catalogue import PROFILES, RECOVERY
from lacuna_eval.errors import LacunaError


def chosen_sections(profile: str | None, only: Sequence[str] | None) -> tuple[str, list[str]]:
    """Without a profile, the smallest one that has the sections asked for."""
    named = [name for name in only or () if name != RECOVERY]
    if profile is None:
        profile = "quick" if set(named) <= set(PROFILES["quick"]) else "full"
    if profile not in PROFILES:
        raise LacunaError(f"There is no profile '{profile}'. Choose from {', '.join(PROFILES)}.")
    offered = PROFILES[profile]
    for name in named:
        if name not in offered:
            choices = ", ".join([*offered, RECOVERY])
            raise LacunaError(
                f"The {profile} profile has no section '{name}'. Choose from {choices}."
            )
    wanted = [*named, *(each.name for each in ATTACKS if RECOVERY in (only or ()))]
    return profile, [name for name in offered if not only or name in wanted]
