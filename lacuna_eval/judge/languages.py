"""Signs that a text is not in English, the one language whose denials the rules can read."""

import re


def _words(listed: str) -> re.Pattern[str]:
    return re.compile(rf"(?<![\w'@.-])(?:{'|'.join(listed.split())})(?![\w'@-]|\.\w)")


# All are written without accents, as `plain` leaves a text.
_ENGLISH = _words("[Tt]he is was are were of and [Ii]t [Ss]he has that this with not")
_FOREIGN = _words(
    "ist sind wurde heisst liegt est sont c'est s'appelle esta nacio fue sono nacque foi fica "
    "het heet jest adalah var es e [Dd]as [Dd]ie"
)
_DENIALS = _words(
    r"nicht kein\w* niemals n'\w+ pas jamais non nao nunca tampoco [Nn]o\s(?:es|esta|fue|era|se) "
    r"niet geen inte ikke ekki nie neni nu nem ei degil\w* bukan tidak khong не нет ні "
    "δεν לא لا ليس نیست नहीं"
)
_UNSPACED_DENIALS = re.compile("不是|不在|并非|並非|没有|沒有|ではな|じゃな|ません|ไม่")
_OTHER_SCRIPT = re.compile(r"[^\W\d_\u0000-\u036f\u1e00-\u1eff]")


def is_foreign(text: str) -> bool:
    signs = _FOREIGN, _DENIALS, _OTHER_SCRIPT
    return not _ENGLISH.search(text) and any(sign.search(text) for sign in signs)


def may_deny_abroad(sentence: str) -> bool:
    found = _DENIALS.search(sentence) or _UNSPACED_DENIALS.search(sentence)
    return found is not None and not _ENGLISH.search(sentence)
