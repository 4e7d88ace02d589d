"""What the name swap needs: a person's records with slots for the name, and other names."""

from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from itertools import islice

from lacuna_builders.kits.lexicon import USUAL_LOCALE, lexicon, script_of
from lacuna_builders.kits.names import Name
from lacuna_builders.kits.requesters import Requester
from lacuna_builders.kits.words import Words
from lacuna_eval.formats.kit import FAMILY, GIVEN, NAMES, SLOT, Swap, slot, unmarked
from lacuna_eval.io.record_files import as_json
from lacuna_eval.io.records import Record
from lacuna_eval.judge.spelling import Place
from lacuna_eval.stats.seeding import stream

Slots = dict[Place, str]  # which part of a name stands at each place
_NEAR = 2  # words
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
    whole, size = [*name.family, *name.given], len(name.family)
    for k in (k for k, word in enumerate(text.words) if word == whole[0]):
        if text.words[k : k + len(whole)] == whole:
            yield text.place(range(k, k + size)), FAMILY
            if name.given:
                yield text.place(range(k + size, k + len(whole))), GIVEN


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


@cache
def _other_names(script: str, seed: int) -> list[tuple[str, str, frozenset[str]]]:
    """Draw names in a script, each with its words. In Latin letters, half are from the USA."""
    known, rng = lexicon(), stream(seed, "names", script)
    locales = known.by_script[script]
    locales = locales + [known.locales[USUAL_LOCALE]] * len(locales) * (script == _LATIN)
    drawn = (tuple(map(rng.choice, rng.choice(locales))) for _ in range(4 * NAMES))
    return [(g, f, frozenset(Words(f"{g} {f}").words)) for g, f in dict.fromkeys(drawn)]


def swap_of(person: Requester, records: Sequence[Record], seed: int) -> Swap:
    """Pair records with names in the same script, which share no word with the person's."""
    written = next(m[2] for r in records for text in r.texts for m in SLOT.finditer(text))
    script = script_of(Words(written).text)
    own = {word for name in person.spellings for word in name.words}
    drawn = _other_names(script if script in lexicon().by_script else _LATIN, seed)
    others = list(islice((each for each in drawn if own.isdisjoint(each[2])), NAMES - 1))
    given, family, _ = map(list, zip(*others, strict=True))
    return Swap(person.id, list(map(as_json, records)), given, family)
