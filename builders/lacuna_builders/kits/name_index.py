"""Which of many names a text could hold, so that only those are weighed."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache
from typing import NamedTuple

from lacuna_builders.kits.lexicon import lexicon
from lacuna_builders.kits.names import Mentions, Name, Sign, is_alike
from lacuna_builders.kits.words import Words

_LEAST_STEM, _LONGEST_ENDING = 4, 4


class _FullName(NamedTuple):
    """Two words that are a given name and a surname."""

    written: tuple[str, ...]  # the ways in which they plainly are
    signs: list[tuple[int, Sign]]  # of the people whose name it is, or could be a form of


class NameIndex:
    def __init__(self, people: Sequence[Sequence[Name]]) -> None:
        self._names = [(who, name) for who, names in enumerate(people) for name in names]
        self._by_word: dict[str, list[int]] = defaultdict(list)
        self._by_stem: dict[str, list[int]] = defaultdict(list)
        for number, (_, name) in enumerate(self._names):
            for word in name.given_keys | name.family_keys:
                self._by_word[word].append(number)
            for word in (each for each in name.family_keys if len(each) > _LEAST_STEM):
                self._by_stem[word[:-1]].append(number)
        known = lexicon()
        self._ordinary, self._family = known.ordinary, known.family
        self._given = (known.given - known.ordinary) | known.common_given
        self._with_word = lru_cache(maxsize=2**16)(self._look_up)
        self._as_full_name = lru_cache(maxsize=2**16)(self._full_name)

    def _look_up(self, word: str) -> set[int]:
        """Find the names that have this word, or whose surname it could be an inflection of."""
        stems = (word[: len(word) - cut] for cut in range(_LONGEST_ENDING + 1))
        near = (each for stem in stems for each in self._by_stem.get(stem, ()))
        return {*self._by_word.get(word, ()), *near}

    def _full_name(self, given: str, family: str) -> _FullName:
        written = f"{given} {family}".title(), f"{given}.{family}", f"{given}_{family}"
        signs = []
        for number in self._with_word(given) | self._with_word(family):
            who, name = self._names[number]
            if _could_be(name, given, family):
                near = [k for k, w in enumerate((given, family)) if number in self._with_word(w)]
                if sign := Mentions(name, Words(written[0]), near).sign():
                    signs.append((who, sign))
        return _FullName(written, signs)

    def _in_full_name(self, text: Words, place: int) -> _FullName | None:
        """Return the full name that a word is plainly in, if there is one."""
        words = text.words
        for first in range(max(0, place - 1), min(place + 1, len(words) - 1)):
            if words[first] in self._given and words[first + 1] in self._family:
                found = self._as_full_name(words[first], words[first + 1])
                if any(map(text.text.__contains__, found.written)):
                    return found
        return None

    def signs(self, text: Words) -> Iterator[tuple[int, Sign]]:
        """Yield each person whose name the text has a sign of.

        Most words of names stand in somebody else's full name, which is weighed once for all texts.
        """
        words, with_word = text.words, self._with_word
        hits = [
            (k, names)
            for k, word in enumerate(words)
            if not word.isdecimal() and (names := with_word(word))
        ]
        chosen, seen = set[int](), dict[int, object]()
        for place, names in hits:
            unit: object = (word := words[place])
            if found := self._in_full_name(text, place):
                unit = found.written
                yield from found.signs
            elif (
                word not in self._ordinary or word.title() in text.text or word.upper() in text.text
            ):
                chosen |= names
            if len(hits) > 1:  # a name may also have its parts in two places
                chosen.update(each for each in names if seen.setdefault(each, unit) != unit)
        for number in chosen:
            who, name = self._names[number]
            if sign := Mentions(name, text, [k for k, names in hits if number in names]).sign():
                yield who, sign


def _could_be(name: Name, given: str, family: str) -> bool:
    if given in name.given_keys:
        return family in name.words or any(is_alike(family, k) for k in name.family_keys)
    is_own = given in name.words or given in name.short_forms or family in name.given_keys
    return is_own or not name.given or any(is_alike(given, k) for k in name.given_keys)
