"""Whether a text names a person: surely, perhaps, or not."""

import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from difflib import SequenceMatcher
from functools import cached_property, lru_cache
from typing import NamedTuple

import nameparser
from anyascii import anyascii

from lacuna_builders.kits.lexicon import lexicon, script_of
from lacuna_builders.kits.words import UNSPACED, Words
from lacuna_eval.judge.spelling import forms_of

# These stand between the parts of a name in a form, or in JSON.
_LABELS = frozenset(("name", "first", "given", "middle", "last", "family", "surname", "lastname"))
_JOINING = re.compile(r"[\s_+*]+|[-.'\u2019]")
_NEW_SENTENCE = re.compile(r"[.!?]\s")
_MOST_BETWEEN, _SHORTEST_PART = 3, 3
_ALIKE, _ALIKE_BUT_FIRST = 0.75, 0.85  # Mary is not Gary, but Katherine may be Catherine


class Sign(NamedTuple):
    """What ties a record to a person. `why` holds no personal value."""

    is_sure: bool
    why: str


NAMED = Sign(True, "their name")
PART_OF_NAME = Sign(False, "a part of their name")  # it needs a value beside it to count
_IN_LOWER_CASE = Sign(False, "ordinary words that are also their name")
_OTHER_FORM = Sign(False, "a short or similar form of their name")
_APART = Sign(False, "their given name and surname apart")
_SURNAME = Sign(False, "their surname alone")
_GIVEN_NAME = Sign(False, "their uncommon given name alone")


@dataclass(frozen=True)
class Name:
    """One spelling of a name, as plain words."""

    given: tuple[str, ...]
    middle: tuple[str, ...]
    family: tuple[str, ...]

    @cached_property
    def is_unspaced(self) -> bool:
        return bool(UNSPACED.match(self.family[0]))

    @cached_property
    def given_keys(self) -> frozenset[str]:
        return self._keys(self.given, 0)

    @cached_property
    def family_keys(self) -> frozenset[str]:
        return self._keys(self.family, -1)

    def _keys(self, words: Sequence[str], main: int) -> frozenset[str]:
        """Return the words of which each stands for this part."""
        if self.is_unspaced or not words:
            return frozenset()
        long = {each for each in words if len(each) >= _SHORTEST_PART} - lexicon().particles
        return frozenset({words[main], "".join(words), *long})

    @cached_property
    def words(self) -> frozenset[str]:
        return frozenset((*self.given, *self.middle, *self.family))

    @cached_property
    def short_forms(self) -> frozenset[str]:
        names, first = lexicon().nicknames, self.given[0] if self.given else ""
        return frozenset({*names.nicknames_of(first), *names.canonicals_of(first), *self.middle})

    @cached_property
    def joined(self) -> list[str]:
        """The whole name without spaces, with the family name last and first."""
        given, middle, family = map("".join, (self.given, self.middle, self.family))
        orders = given + middle + family, given + family, family + given + middle, family + given
        return list(dict.fromkeys(orders))


def spellings_of(typed: str) -> list[Name]:
    """Parse a name, without its titles: as typed, with umlauts spelt out, and in Latin letters."""
    parsed = nameparser.parse(typed)
    given, family = parsed.given, parsed.family
    if not (given and family):  # a given name such as Judge is taken for a title
        given, family = parsed.title.strip("."), given or family or typed
        given = given if given.lower() in lexicon().given | lexicon().ordinary else ""
    if UNSPACED.match(family) and not given and len(family) > 1:
        given, family = family[1:], family[0]
    names = [(given, parsed.middle, family)]
    names += [(parsed.nickname, "", family)] * bool(parsed.nickname)
    names += [(given, "", parsed.maiden)] * bool(parsed.maiden)
    spellings: list[Callable[[str], str]] = [str, lambda part: (forms_of(part) or [""])[-1]]
    spellings += [anyascii] * (script_of(family) != "LATIN")
    found = (
        Name(*(tuple(word for word in Words(spell(part)).words if word) for part in parts))
        for parts in names
        for spell in spellings
    )
    return [name for name in dict.fromkeys(found) if name.family]


@lru_cache(maxsize=2**18)
def is_alike(word: str, part: str) -> bool:
    """Say whether a word could be a part of a name that is misspelt, inflected or cut short."""
    shorter, longer = sorted((word, part), key=len)
    if len(shorter) < _SHORTEST_PART:
        return False
    least = _ALIKE if word[0] == part[0] else _ALIKE_BUT_FIRST
    could_be = 2 * sum(map(longer.__contains__, shorter)) >= least * (len(word) + len(part))
    is_close = could_be and SequenceMatcher(None, word, part).ratio() >= least
    return is_close or longer.startswith(shorter) or longer.endswith(shorter)


class Mentions:
    """The places at which a text has the parts of one name, and what they amount to."""

    def __init__(self, name: Name, text: Words, near: Sequence[int]) -> None:
        """`near` has the words that are a part of the name, or start as its family name does."""
        self._name, self._text, self._near, words = name, text, near, text.words
        self._given = [k for k in near if words[k] in name.given_keys]
        self._family = [k for k in near if words[k] in name.family_keys]

    def sign(self) -> Sign | None:
        if self._given and self._family and (together := max(self._together(), default=None)):
            return together
        if any(map(self._is_other_form, self._near)):
            return _OTHER_FORM
        given, family = self._given_alone(), self._family_alone()
        words, known = self._text.words, lexicon()
        if given and any(map(self._is_namelike, self._family)):
            return _APART
        if any(self._has_title(k) for k in self._family if self._is_namelike(k)):
            return _SURNAME
        if any(words[k] not in known.ordinary for k in family):
            return _SURNAME if self._name.given else NAMED
        if any(
            self._text.is_capitalised(k)
            and words[k] not in known.common_given
            and words[k] not in known.ordinary
            for k in given
        ):
            return _GIVEN_NAME
        if family and not self._name.given:
            return _IN_LOWER_CASE
        return PART_OF_NAME if given or family else None

    def _is_namelike(self, word: int) -> bool:
        is_long = len(said := self._text.words[word]) >= _SHORTEST_PART
        return (is_long and said not in lexicon().ordinary) or self._text.is_capitalised(word)

    def _together(self) -> Iterator[Sign]:
        text, name = self._text, self._name
        pairs = (
            (g, f) for g in self._given for f in self._family if 0 < abs(f - g) <= _MOST_BETWEEN + 1
        )
        for given, family in pairs:
            first, last = sorted((given, family))
            strangers = [k for k in range(first + 1, last) if not self._is_filler(k)]
            is_joined = all(self._is_joined(k + 1) for k in range(first, last))
            is_middle = given < family and is_joined and all(map(text.is_capitalised, strangers))
            if strangers and not is_middle:
                continue
            if family < given and not is_joined and self._is_anothers_family(family):
                continue  # as in "Bob Quill, Ada Stone"
            if not (self._is_namelike(given) or self._is_namelike(family)):
                if given < family or "," in text.gap(given):
                    yield _IN_LOWER_CASE
                continue
            around = text.words[max(0, family - len(name.family)) : family + len(name.family)]
            is_whole = "".join(name.family) in "".join(around)
            is_broken = len(text.words[last - 1]) > 1 and _NEW_SENTENCE.search(text.gap(last))
            is_namesake = strangers and any(len(each) > 1 for each in name.middle)
            yield NAMED if is_whole and not (is_broken or is_namesake) else _OTHER_FORM

    def _is_filler(self, word: int) -> bool:
        said = self._text.word(word)
        return said in self._name.words or said in _LABELS or (len(said) == 1 and said.isalpha())

    def _is_joined(self, word: int) -> bool:
        """Say whether a word follows the one before it as the parts of a name do."""
        if not 0 < word < len(self._text.words):
            return False
        gap, is_after_initial = self._text.gap(word), len(self._text.words[word - 1]) == 1
        return bool(_JOINING.fullmatch(gap)) or (is_after_initial and gap == ". ")

    def _neighbour(self, word: int, step: int) -> int | None:
        """Find the next word of whatever name this word is in, past initials and labels."""
        other, has_label = word + step, False
        while self._is_filler(other) and abs(other - word) <= _MOST_BETWEEN:
            has_label |= self._text.words[other] in _LABELS
            other += step
        is_labelled = has_label and not self._is_joined(max(word, word + step))
        is_joined = all(map(self._is_joined, range(min(word, other) + 1, max(word, other) + 1)))
        return other if self._text.word(other).isalpha() and (is_joined or is_labelled) else None

    def _is_other_form(self, word: int) -> bool:
        """Say whether one part stands beside an initial, a nickname or a near miss of the other."""
        text, name = self._text, self._name
        if not name.given or not self._is_namelike(word):
            return False
        is_given = word in self._given
        step, parts = (1, name.family_keys) if is_given else (-1, name.given_keys)
        beside, is_exact = text.word(word + step), is_given or word in self._family
        is_initial = is_exact and any(beside == part[0] for part in parts)
        if is_initial or (is_given and beside in name.middle):
            # "Ada Q." is hers, and "Ada Q. Stone" is not.
            return self._is_joined(max(word, word + step)) and not (
                self._is_anothers_given(word) if is_given else self._is_anothers_family(word)
            )
        if (other := self._neighbour(word, step)) is None:
            return False
        said = text.words[other]
        is_short = not is_given and said in name.short_forms
        return is_short or any(is_alike(said, part) for part in parts)

    def _has_title(self, word: int) -> bool:
        before = self._text.word(word - 1)
        is_title = before in lexicon().titles and before not in lexicon().given
        return is_title and self._text.gap(word).strip() in ("", ".")

    def _is_anothers_family(self, word: int) -> bool:
        """Say whether a word has somebody else's given name before it."""
        if (before := self._neighbour(word, -1)) is None:
            return False
        text, known = self._text, lexicon()
        said, earlier = text.words[before], text.word(before - 1)
        if said in known.ordinary:
            return said in known.common_given and text.is_capitalised(before)
        if said in known.given or earlier in _LABELS:
            return True
        # Within an English sentence, a capital marks a name. German gives one to every noun.
        is_within = (
            earlier in known.ordinary
            and text.gap(before) == " "
            and not text.is_capitalised(before - 1)
        )
        return is_within and text.is_capitalised(before) and said not in known.titles

    def _is_anothers_given(self, word: int) -> bool:
        text, known = self._text, lexicon()
        if (after := self._neighbour(word, 1)) is None:
            return False
        if text.words[after] in known.ordinary:
            return text.words[after] in known.family and text.is_capitalised(after)
        return text.words[after] in known.family or text.is_capitalised(after)

    def _given_alone(self) -> list[int]:
        """List the given name's places, unless the text shows that it is somebody else's."""
        found = [k for k in self._given if self._is_namelike(k) and not self._is_anothers_family(k)]
        return [] if any(map(self._is_anothers_given, found)) else found

    def _family_alone(self) -> list[int]:
        found = [
            k
            for k in filter(self._is_namelike, self._family)
            # The Dennis of "Dennis Stone" is no surname.
            if not (self._text.words[k] in lexicon().given and self._is_anothers_given(k))
        ]
        return [] if any(map(self._is_anothers_family, self._family)) else found
