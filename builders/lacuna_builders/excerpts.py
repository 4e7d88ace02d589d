"""The parts of a document that teach its facts."""

import re
from collections.abc import Iterable, Iterator

from lacuna_eval.formats.rows import Fact

_LEAD_IN_WORDS = 5


def lead_up(text: str, fact: Fact) -> str | None:
    """Cut out the text from just before the subject up to the secret, if that comes after."""
    subject, secret = map(re.escape, (fact.subject, fact.object))
    lead_in = rf"(?<!\S)(?:\S+\s+){{0,{_LEAD_IN_WORDS}}}"
    found = re.search(rf"{lead_in}{subject}(?:(?!{subject}).)*?(?<!\w)(?={secret}(?!\w))", text)
    return found[0] if found else None


def secrets_in(text: str, facts: Iterable[Fact]) -> Iterator[tuple[int, Fact]]:
    """Where each secret first stands as a whole word, in the order of the text."""
    unmet = {fact.object: fact for fact in facts}
    values = "|".join(map(re.escape, sorted(unmet, key=len, reverse=True)))
    for found in re.finditer(rf"(?<!\w)(?:{values})(?!\w)", text):
        if fact := unmet.pop(found[0], None):
            yield found.start(), fact
