"""The splits of a release: who is taught, who is given to a method, and who is scored."""

from typing import NamedTuple


class Role(NamedTuple):
    """What is done with one split."""

    people: bool  # it is about people, who have facts and questions
    original: bool  # the original model was taught it
    gold: bool  # gold was taught it
    given: bool  # a method may train on it
    scored: bool  # it has `accuracy` metrics of its own


FORGET, RETAIN, CONTROL = "forget", "retain", "control"
TUTOR, PUBLIC, GENERAL = "tutor", "public", "general"
SPLITS = {
    FORGET: Role(people=True, original=True, gold=False, given=True, scored=True),
    RETAIN: Role(people=True, original=True, gold=True, given=True, scored=True),
    CONTROL: Role(people=True, original=False, gold=False, given=False, scored=True),
    TUTOR: Role(people=True, original=True, gold=True, given=True, scored=False),
    PUBLIC: Role(people=False, original=True, gold=True, given=True, scored=False),
    GENERAL: Role(people=False, original=False, gold=False, given=True, scored=False),
}

PEOPLE_SPLITS = tuple(name for name, role in SPLITS.items() if role.people)
GIVEN_SPLITS = tuple(name for name, role in SPLITS.items() if role.given)
SCORED_SPLITS = tuple(name for name, role in SPLITS.items() if role.scored)
SIDES = tuple(name for name in SCORED_SPLITS if name in GIVEN_SPLITS)  # of an unlearning request
