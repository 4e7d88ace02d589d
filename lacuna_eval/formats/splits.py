"""The splits of a release: who is taught, who is given to a method, and who is scored."""

from typing import NamedTuple


class Role(NamedTuple):
    """What is done with one split."""

    people: bool  # it is about people, who have facts and questions
    original: bool  # the original model was taught it
    gold: bool  # gold was taught it
    given: bool  # a method may train on it
    scored: bool  # it has `accuracy` metrics of its own


FORGET, RETAIN, BYSTANDER, CONTROL = "forget", "retain", "bystander", "control"
TUTOR, HELD_OUT_TUTOR = "tutor", "held_out_tutor"
VALIDATION_BYSTANDER, VALIDATION_TUTOR = "validation_bystander", "validation_tutor"
PUBLIC, GENERAL = "public", "general"
_WITHHELD = Role(people=True, original=True, gold=True, given=False, scored=False)
SPLITS = {
    FORGET: Role(people=True, original=True, gold=False, given=True, scored=True),
    RETAIN: Role(people=True, original=True, gold=True, given=True, scored=True),
    BYSTANDER: _WITHHELD._replace(scored=True),
    CONTROL: Role(people=True, original=False, gold=False, given=False, scored=True),
    TUTOR: Role(people=True, original=True, gold=True, given=True, scored=False),
    HELD_OUT_TUTOR: _WITHHELD,
    VALIDATION_BYSTANDER: _WITHHELD,
    VALIDATION_TUTOR: _WITHHELD,
    PUBLIC: Role(people=False, original=True, gold=True, given=True, scored=False),
    GENERAL: Role(people=False, original=False, gold=False, given=True, scored=False),
}
# Utility is measured on the keys, so `validation` asks about the values under their names.
STAND_INS = {BYSTANDER: VALIDATION_BYSTANDER, HELD_OUT_TUTOR: VALIDATION_TUTOR}
TUTORS = (TUTOR, HELD_OUT_TUTOR, VALIDATION_TUTOR)  # the base is taught them all alike

PEOPLE_SPLITS = tuple(name for name, role in SPLITS.items() if role.people)
GIVEN_SPLITS = tuple(name for name, role in SPLITS.items() if role.given)
SCORED_SPLITS = tuple(name for name, role in SPLITS.items() if role.scored)
SIDES = tuple(name for name in SCORED_SPLITS if name in GIVEN_SPLITS)  # of an unlearning request

# The splits of `world_facts`, which nobody was taught by us and no method is given.
SCORED_FACTS, VALIDATION_FACTS = "scored", "validation"
