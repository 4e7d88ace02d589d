"""Lists of names and of ordinary words, from Faker, nameparser and nicknames."""

import pkgutil
import unicodedata
from collections import defaultdict
from collections.abc import Iterable
from functools import cache, cached_property
from importlib import import_module

from faker.providers import person
from faker.providers.lorem.en_US import Provider as English
from nameparser import Lexicon as NameWords
from nicknames import NickNamer

from lacuna_builders.kits.words import Words

Names = tuple[list[str], list[str]]  # given names and family names
USUAL_LOCALE = "en_US"
_LINKING = ("is", "am", "are", "was", "were", "has", "had", "did", "does")  # which Faker lacks
_LEAST_NAMES = 30  # of each kind, in a locale that names are drawn from


def script_of(name: str) -> str:
    script = unicodedata.name(next(filter(str.isalpha, name), "a"), "").partition(" ")[0]
    return "CJK" if script in ("HIRAGANA", "KATAKANA") else script


def _plain(words: Iterable[str]) -> frozenset[str]:
    return frozenset(Words(" ".join(words)).words)


class Lexicon:
    def __init__(self) -> None:
        self._name_words = NameWords.default()
        self.nicknames = NickNamer()

    @cached_property
    def locales(self) -> dict[str, Names]:
        found = {}
        for module in pkgutil.iter_modules(person.__path__):
            provider = import_module(f"{person.__name__}.{module.name}").Provider
            if not isinstance(provider.first_names, property):
                found[module.name] = (
                    sorted(set(provider.first_names)),
                    sorted(set(provider.last_names)),
                )
        return found

    @cached_property
    def by_script(self) -> dict[str, list[Names]]:
        found = defaultdict(list)
        for given, family in self.locales.values():
            if min(len(given), len(family)) >= _LEAST_NAMES:
                found[script_of(given[len(given) // 2])].append((given, family))
        return dict(found)

    @cached_property
    def ordinary(self) -> frozenset[str]:
        """Common English words, of which some are names too."""
        kinds = English.parts_of_speech.values()
        return _plain([*_LINKING, *English.word_list, *(word for words in kinds for word in words)])

    @cached_property
    def given(self) -> frozenset[str]:
        every = [name for given, _ in self.locales.values() for name in given if name.isalpha()]
        return _plain([*every, *self._name_words.words(kind="given")])

    @cached_property
    def common_given(self) -> frozenset[str]:
        return _plain(self.locales[USUAL_LOCALE][0])

    @cached_property
    def common_family(self) -> frozenset[str]:
        return _plain(self.locales[USUAL_LOCALE][1])

    @cached_property
    def family(self) -> frozenset[str]:
        every = [name for _, family in self.locales.values() for name in family if name.isalpha()]
        return _plain([*every, *self._name_words.words(kind="family")])

    @cached_property
    def titles(self) -> frozenset[str]:
        return _plain(each for each in self._name_words.words(kind="title") if each.isalpha())

    @cached_property
    def particles(self) -> frozenset[str]:
        return _plain(self._name_words.words(kind="particle"))


lexicon = cache(Lexicon)
