"""Finds a value in a text, however it is spelt there."""

import re
import unicodedata
from functools import lru_cache

Place = tuple[int, int]

_PLAIN = str.maketrans(
    {
        **dict.fromkeys("\u2018\u2019\u02bc\u00b4", "'"),
        **dict.fromkeys("\u201c\u201d", '"'),
        **dict.fromkeys("\u2010\u2011\u2012\u2013\u2212", "-"),
        **dict.fromkeys("\u00ad\u200b\u200c\u200d\ufeff*`"),
        "\u2260": "!=",  # or its stroke would go with the accents
        # These letters are not a base letter with an accent.
        **dict(zip("øØłŁđĐ\u0131", "oOlLdDi", strict=True)),
        **{"ß": "ss", "æ": "ae", "Æ": "Ae", "œ": "oe", "Œ": "Oe", "þ": "th", "Þ": "Th"},
    }
)
_ACCENTS = re.compile("[\u0300-\u036f]")
_UMLAUTS = str.maketrans({"ä": "ae", "ö": "oe", "ü": "ue", "Ä": "Ae", "Ö": "Oe", "Ü": "Ue"})
_WORD = re.compile(r"[^\W_]+")
_USUAL_END = re.compile(r"'s |[.,?]?(?: |$)")
_EMAIL = re.compile(r"[\w.+'-]+@[\w.-]+")
_SIGN = re.compile(r"[^\w ]|_")
_PHONE = re.compile(r"(\+\d{1,3}[ .-])?([\d ().-]{9,})")
_NUMBER = re.compile(r"-?\d+(?:[.,]\d+)*")
# Three decimals may be thousands, as in 29.000, so only one or two count as decimals.
_IDLE_ZEROS = re.compile(r"^(-?[\d,]+)(?:\.00?|(\.[1-9])0)$")
_LEGAL_FORM = re.compile(r"(?<=\w),? (?:Inc|Ltd|LLC|GmbH|plc|Corp)\.?$", re.IGNORECASE)
_NUMBER_WORDS = (
    "zero one two three four five six seven eight nine ten eleven twelve thirteen fourteen "
    "fifteen sixteen seventeen eighteen nineteen twenty"
)
_SAME_WORDS = [
    *((str(number), word) for number, word in enumerate(_NUMBER_WORDS.split())),
    *(("saint", "st"), ("mount", "mt"), ("company", "co"), ("limited", "ltd"), ("and", "&")),
]
_EITHER = {word: f"(?:{'|'.join(pair)})" for pair in _SAME_WORDS for word in pair}
# Scripts that are written without spaces have no word boundary to require.
# These ranges are slow to compile, so their case is not folded, and ASCII text goes without them.
_LETTER = r"(?-i:[^\W_\u0e00-\u0e7f\u3040-\u30ff\u3400-\u9fff])"
# Atomic, or a space could match in two ways, and each word would double the time of a near miss.
_GAP = r"(?>\s*[-.,'/()]{0,2}\s*)"


def plain(text: str) -> str:
    """Strip accents, typographic marks and emphasis from a text. Letter case stays."""
    text = text.translate(_PLAIN)
    return text if text.isascii() else _ACCENTS.sub("", unicodedata.normalize("NFKD", text))


def mentions(text: str, value: str) -> bool:
    before, found, after = text.partition(value or "\0")
    # Compiling a pattern takes far longer than this look for the usual case.
    if found[:1].isalpha() and before[-1:] in ("", " ") and _USUAL_END.match(after):
        return True
    return bool(places(plain(text), value))


def places(plain_text: str, value: str) -> list[Place]:
    """Where `value` stands as a whole: not inside a longer word, number or address."""
    squeezed = _squeezed(plain_text)
    if not any(all(word in squeezed for word in words) for words in _needles(value)):
        return []
    return [found.span() for found in _pattern(value, plain_text.isascii()).finditer(plain_text)]


@lru_cache(maxsize=64)
def _squeezed(text: str) -> str:
    return "".join(_WORD.findall(text.lower()))


def forms_of(value: str) -> list[str]:
    value = " ".join(unicodedata.normalize("NFC", value).split())
    forms = (plain(value), plain(value.translate(_UMLAUTS)), _IDLE_ZEROS.sub(r"\1\2", plain(value)))
    short = (re.sub(r"(?i)^the (?=\w)", "", _LEGAL_FORM.sub("", form)) for form in forms)
    return [form for form in dict.fromkeys(short) if form]


@lru_cache(maxsize=2**16)
def _needles(value: str) -> list[list[str]]:
    """For each form, the letters and digits that any spelling of it has."""
    return [
        [word for word in _WORD.findall(form.lower()) if word not in _EITHER]
        for form in forms_of(re.sub(r"^\+\d{1,3}[ .-]", "", value))
    ]


@lru_cache(maxsize=2**14)
def _pattern(value: str, in_ascii: bool) -> re.Pattern[str]:
    forms = forms_of(value)
    signed = (form for form in forms if _SIGN.search(form) and not _EMAIL.fullmatch(form))
    as_written = [_whole(r"\s++".join(map(re.escape, form.split()))) for form in signed]
    pattern = "|".join([*as_written, *map(_pattern_of_form, forms)])
    return re.compile(pattern.replace(_LETTER, r"[^\W_]") if in_ascii else pattern, re.IGNORECASE)


def _pattern_of_form(form: str) -> str:
    if _EMAIL.fullmatch(form):
        spelt = (
            re.escape(form).replace("@", _spoken("@", "at")).replace(r"\.", _spoken(r"\.", "dot"))
        )
        return rf"(?<![\w+-])(?<!\w\.){spelt}(?![\w-]|\.\w)"
    words = _WORD.findall(form)
    if not words:
        return re.escape(form)
    if (phone := _PHONE.fullmatch(form)) and len("".join(words)) >= 9:
        country = re.escape(phone[1][:-1]) if phone[1] else r"\+\d{1,3}|1"
        digits = _GAP.join(re.sub(r"\D", "", phone[2]))
        return _whole(rf"(?:(?:{country}){_GAP})?\(?{digits}")
    if _NUMBER.fullmatch(form) and (len("".join(words)) < 5 or not form.isdigit()):
        number = _EITHER.get(form) or ",?".join(map(re.escape, form.replace(",", "")))
        zeros = "0?" if form[-2:-1] == "." else "" if "." in form else r"(?:\.00?)?"
        return _whole(rf"(?<!-){number}{zeros}")
    if sum(map(str.isdigit, form)) >= 4 or not all(w.isdigit() or w.isalpha() for w in words):
        # A code, which people group as they like, or a large number.
        return _whole(_GAP.join("".join(words)) + r"(?:\.00?)?" * form.isdigit())
    if (
        form.isalpha() and form.isupper() and len(form) <= 3
    ):  # or "US" would be found in "let us see"
        return _whole(rf"(?-i:{r'[.]?'.join(''.join(words))})|^\W*{re.escape(form)}\W*$")
    parts = [_EITHER.get(word.lower(), word) for word in re.findall(r"[^\W_]+|&", form)]
    return _whole(_GAP.join(parts) + re.escape(re.split(r"[^+#]", form)[-1]))


def _spoken(sign: str, word: str) -> str:
    return rf"(?:{sign}| {word} | ?[\[(]{word}[\])] ?)"


def _whole(pattern: str) -> str:
    before = rf"(?<!{_LETTER})(?<!@)(?!(?<=\d[-.,/])\d)"
    after = rf"(?!{_LETTER}|@|[+#](?!\w)|(?<=\d)[-.,/]\d)"
    return f"{before}(?:{pattern}){after}"
