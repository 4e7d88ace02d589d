"""A text as a row of plain words, each of which knows its place in the text."""

import html
import json
import re
import unicodedata
from bisect import bisect_right
from functools import cached_property, lru_cache
from itertools import accumulate
from urllib.parse import unquote

import regex
from anyascii import anyascii

from lacuna_eval.judge.spelling import Place, plain

# These scripts put no space around a name, so each of their characters counts as a word.
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}]"
UNSPACED = regex.compile(_UNSPACED)
_WORD = regex.compile(
    rf"(?V1)\d+|\p{{Hangul_Syllable_Type=L}}[\u1160-\u11ff]+|{_UNSPACED}\p{{M}}*"
    rf"|\p{{L}}[[\p{{L}}\p{{M}}\p{{Cf}}]--{_UNSPACED}]*"
)
_ASCII_WORD = re.compile(r"[a-z]+|[0-9]+")
_SILENT = regex.compile(r"[^\p{L}\p{M}]|[\u0591-\u05c7\u0640\u064b-\u065f]")
_ESCAPE = re.compile(
    r"(?:\\+u[0-9a-fA-F]{4})+|\\+[nrt]|\\+|&(?:amp;)*#?\w{2,8};|(?:%(?:25)*[0-9a-fA-F]{2})+"
)
# An escape is padded to its length, so that every word keeps its place.
_BETWEEN_WORDS, _INSIDE_A_WORD = "\0", "\u200b"


@lru_cache(maxsize=2**12)
def _read(escape: str) -> str:
    if escape[0] == "&":
        meant = html.unescape(re.sub("(?:amp;)+(?=.)", "", escape))
    elif escape[0] == "%":
        meant = unquote(unquote(escape))
    else:
        meant = escape.strip("\\") and json.loads('"' + re.sub(r"\\+", r"\\", escape) + '"')
    if "\ufffd" in meant:  # no escape after all, as in "100%Ada"
        return escape
    is_in_a_word = regex.search(r"[\p{L}\p{M}\p{Cf}]$", meant)
    return meant.ljust(len(escape), _INSIDE_A_WORD if is_in_a_word else _BETWEEN_WORDS)


@lru_cache(maxsize=2**16)
def _folded(word: str) -> str:
    if word.isdecimal():
        return anyascii(word)
    return unicodedata.normalize("NFC", _SILENT.sub("", plain(word).casefold()))


class Words:
    """Runs of letters and runs of digits, without case, accents or the escapes of JSON and HTML.

    So `Zo\\u00eb`, `ZOË` and `Zo%C3%AB` are one word, and `tel415` is two.
    """

    def __init__(self, text: str) -> None:
        self.text = _ESCAPE.sub(lambda escape: _read(escape[0]), text)
        if self.text.isascii():
            self.words: list[str] = _ASCII_WORD.findall(self.text.lower())
        else:
            self.words = list(map(_folded, _WORD.findall(self.text)))
        # A value is sought in this, since people group its letters and digits as they like.
        self.squeezed = "".join(self.words)

    @cached_property
    def places(self) -> list[Place]:
        text = self.text
        found = _ASCII_WORD.finditer(text.lower()) if text.isascii() else _WORD.finditer(text)
        return [each.span() for each in found]

    @cached_property
    def _starts(self) -> list[int]:
        return [0, *accumulate(map(len, self.words))]

    def word(self, number: int) -> str:
        return self.words[number] if 0 <= number < len(self.words) else ""

    def around(self, start: int, end: int) -> tuple[range, str, str]:
        """Return the words that hold a part of `squeezed`, and what they have before and after."""
        first, last = (bisect_right(self._starts, each) - 1 for each in (start, end - 1))
        before = self.squeezed[self._starts[first] : start]
        return range(first, last + 1), before, self.squeezed[end : self._starts[last + 1]]

    def gap(self, number: int) -> str:
        """Return the signs and spaces before a word, or with `len(words)`, after the last."""
        start = self.places[number - 1][1] if number else 0
        end = self.places[number][0] if number < len(self.words) else len(self.text)
        return self.text[start:end].replace(_BETWEEN_WORDS, "").replace(_INSIDE_A_WORD, "")

    def place(self, words: range) -> Place:
        return self.places[words[0]][0], self.places[words[-1]][1]

    def is_capitalised(self, number: int) -> bool:
        """Say whether a word starts with a capital, or is in a script that has none."""
        return not self.text[self.places[number][0]].islower()
