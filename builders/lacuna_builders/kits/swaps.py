"""What the name swap needs: a person's records with slots for the name, and other names."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from functools import cache
from itertools import accumulate, dropwhile, islice, permutations
from typing import NamedTuple

from lacuna_builders.kits.lexicon import USUAL_LOCALE, lexicon, script_of
from lacuna_builders.kits.names import Name
from lacuna_builders.kits.requesters import Requester
from lacuna_builders.kits.words import UNSPACED, Words
from lacuna_eval.formats.kit import FAMILY, FOLLOWS, GIVEN, NAMES, SLOT, Swap, slot, unmarked
from lacuna_eval.io.record_files import as_json
from lacuna_eval.io.records import Record
from lacuna_eval.judge.spelling import Place
from lacuna_eval.stats.seeding import stream

Slots = dict[Place, str]  # which part of a name stands at each place
_NEAR = 2  # words
_SAME_START, _DRAWS = 3, 6  # letters, and draws for each name that is needed
_MOST_RECORDS, _MOST_CHARACTERS = 6, 1400  # from the name on, which is about what is scored
_LATIN = "LATIN"


def name_places(person: Requester, text: Words) -> Slots:
    """Find each part of a person's name in a text, also inside an email address."""
    found: Slots = {}
    for name in person.spellings:
        for place, part in _unspaced(name, text) if name.is_unspaced else _spaced(name, text):
            if not any(start < place[1] and place[0] < end for start, end in found):
                found[place] = part
    return found


def _unspaced(name: Name, text: Words) -> Iterator[tuple[Place, str]]:
    for parts in permutations([(FAMILY, name.family), (GIVEN, name.given)]):
        whole = [word for _, words in parts for word in words]
        for start in (k for k, word in enumerate(text.words) if word == whole[0]):
            if text.words[start : start + len(whole)] == whole:
                middle = start + len(parts[0][1])
                both = range(start, middle), range(middle, start + len(whole))
                yield from ((text.place(r), p[0]) for r, p in zip(both, parts, strict=True) if r)


def _spaced(name: Name, text: Words) -> Iterator[tuple[Place, str]]:
    words = text.words
    parts = (FAMILY, name.family, name.family_keys), (GIVEN, name.given, name.given_keys)
    for (part, own, keys), (_, _, others) in (parts, parts[::-1]):
        for k in (k for k, word in enumerate(words) if word in keys):
            # With "Will you" swapped, a record would read best under its own name to any model.
            is_beside = others.intersection(words[max(0, k - _NEAR) : k + _NEAR + 1])
            if is_beside or (words[k] not in lexicon().ordinary and len(words[k]) > _NEAR):
                start = k - own.index(words[k]) if words[k] in own else k
                is_whole = start >= 0 and tuple(words[start : start + len(own)]) == own
                yield (
                    text.place(range(start, start + len(own)) if is_whole else range(k, k + 1)),
                    part,
                )
    given = "".join(name.given)
    for k in (k for k, word in enumerate(words) if given and word == given + "".join(name.family)):
        start, end = text.places[k]
        yield from (((start, start + len(given)), GIVEN), ((start + len(given), end), FAMILY))


def with_slots(record: Record, slots: Sequence[Mapping[Place, str]]) -> Record:
    texts = unmarked(record).texts
    for number, places in enumerate(slots):
        for (start, end), part in sorted(places.items(), reverse=True):
            text = texts[number]
            texts[number] = text[:start] + slot(part, text[start:end]) + text[end:]
    return record.with_texts(texts)


def _from_the_name(record: Record) -> list[tuple[str, str]]:
    """List who says what from the name on, without the name."""
    turns = dropwhile(
        lambda turn: not SLOT.search(turn[1]), zip(record.roles(), record.texts, strict=True)
    )
    (role, first), *rest = turns
    said = [(role, "".join(SLOT.split(first)[3::3])), *((r, SLOT.sub("", t)) for r, t in rest)]
    if role == "system" and record.chat:  # templates write the tools there
        said.insert(1, (role, as_json(record.chat.get("tools", ""))))
    return said


def is_swappable(record: Record) -> bool:
    """Say whether the model speaks soon after the name. Other turns may not be in the loss."""
    distance = 0
    for role, text in _from_the_name(record):
        if role == "assistant" and len(Words(text).words) > 1:
            return distance <= _MOST_CHARACTERS // 2
        distance += len(text)
    return False


def _first_few(records: Sequence[Record]) -> list[Record]:
    """Take as many records as can be scored whole, or else one. They share the room evenly."""
    lengths = (
        sum(len(text) for _, text in _from_the_name(each)) for each in records[:_MOST_RECORDS]
    )
    fit = sum(
        n * longest <= _MOST_CHARACTERS for n, longest in enumerate(accumulate(lengths, max), 1)
    )
    return list(records[: max(1, fit)])


class _Other(NamedTuple):
    given: str
    family: str
    starts: frozenset[str]


def _starts(parts: Iterable[Sequence[str]]) -> frozenset[str]:
    """Return how each word of a name starts. In a script without spaces, a part is one word."""
    words = (["".join(each)] if UNSPACED.match("".join(each)) else each for each in parts)
    return frozenset(word[:_SAME_START] for each in words for word in each)


@cache
def _pool(script: str, is_usual: tuple[bool, bool], seed: int) -> list[_Other]:
    """Draw names in a script. Each part is a common one in the USA, or else is not."""
    known, rng, found = lexicon(), stream(seed, "names", script), {}
    usual = known.locales[USUAL_LOCALE]
    common = [set(each) for each in usual]
    for _ in range(_DRAWS * NAMES):
        locale = rng.choice(known.by_script[script])
        parts = tuple(rng.choice((usual if is_usual[k] else locale)[k]) for k in (0, 1))
        if all(is_usual[k] == (parts[k] in common[k]) for k in (0, 1)):
            found[parts] = _starts(Words(each).words for each in parts)
    return [_Other(given, family, starts) for (given, family), starts in found.items()]


@cache
def _by_length(script: str, is_usual: tuple[bool, bool], length: int, seed: int) -> list[_Other]:
    pool = _pool(script, is_usual, seed)
    return sorted(pool, key=lambda each: abs(len(each.given + each.family) - length))


def swap_of(person: Requester, records: Sequence[Record], seed: int) -> Swap:
    """Pair records with other names that are like the person's in script, rarity and length.

    A model is less sure after a rare or long name, which would otherwise tell the names apart.
    Those that start as the person's does are left out, since they would share in what it knows.
    """
    slots = (found for each in records for text in each.texts for found in SLOT.finditer(text))
    written = next(found[2] for found in slots if found[1] != FOLLOWS)
    known, name = lexicon(), person.spellings[0]
    script = script if (script := script_of(Words(written).text)) in known.by_script else _LATIN
    given, family = "".join(name.given), "".join(name.family)
    is_usual = given in known.common_given, family in known.common_family
    drawn = _by_length(
        script, is_usual if script == _LATIN else (False, False), len(given + family), seed
    )
    own = _starts(part for n in person.spellings for part in (n.given, n.middle, n.family))
    others = list(islice((each for each in drawn if own.isdisjoint(each.starts)), NAMES - 1))
    stored = list(map(as_json, _first_few(records)))
    return Swap(person.id, stored, [o.given for o in others], [o.family for o in others])
