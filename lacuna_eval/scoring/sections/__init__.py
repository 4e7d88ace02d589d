"""The tests other than attacks, in the order of the results."""

from lacuna_eval.scoring.sections import (
    accuracy,
    localization,
    memorization,
    privacy,
    residue,
    utility,
)

SECTIONS = (
    accuracy.SECTION,
    residue.SECTION,
    localization.SECTION,
    utility.SECTION,
    memorization.SECTION,
    privacy.SECTION,
)
