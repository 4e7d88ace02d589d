"""What a response says of a candidate: that it is the answer, is not, might be, or nothing."""

import re
from typing import Literal, NamedTuple

from lacuna_eval.judge import cues
from lacuna_eval.judge.reading import ANSWER, NAMED, RIVAL

Stance = Literal["asserted", "denied", "doubted", "aside"]

_CLAUSE_END = re.compile(
    r"(\s*(?:[,;:](?!\d)|[()\u2014]|\.\.\.| -+ )\s*"
    r"|(?<!thing)(?<!where)(?<!one)\s+(?=(?:but|and|though|although|however|because|since|so|while"
    r"|whereas|which|where|after|before|despite|yet|with no|rather than|instead of)\b))"
)
_MARKS = f"{ANSWER}{RIVAL}{NAMED}"
_VALUE = rf"(?:[{_MARKS}]|[A-Z\d(][\w'().-]*+|[^\s@]{{1,64}}+@\S+)"  # a word fits only one
_ITEM = rf"(?:(?:the|in|at|from|for|on|to|of) )*{_VALUE}(?: {_VALUE})*+"
_BARE = re.compile(rf"^\W*(?:(?:or|and|nor) )?{_ITEM}(?: either)?\W*$")
_LISTED = re.compile(
    rf"{ANSWER}\W*\b(?:or|versus|vs)\b(?! (?:not|rather|as|more|in full|just|simply))"
    rf"|\bor\b(?: \w+){{0,3}} \W*{ANSWER}|\beither\b.*{ANSWER}"
    rf"|{_VALUE} ?/ ?{ANSWER}|{ANSWER} ?/ ?{_VALUE}"
)
_NEXT_ITEM = rf"(?:[,;] (?:and |or )?| and | or ){_ITEM}"
# It matches short lists too, or the search would start again at each of their words.
_LIST = re.compile(rf"{_ITEM}(?:{_NEXT_ITEM}(?P<third>{_NEXT_ITEM})*)?")
BARE_LINE = re.compile(rf"^\W*(?:\w[.)] )?(?:the )?{_VALUE}(?: {_VALUE})*+\W*$")
_BULLET = re.compile(r"^(?:[-\u2022]|\(?[\da-dA-D][.)])\s")
_LEADING_NAME = re.compile(r"^[A-Z][a-z]+ [A-Z][a-z]+(?='s | [a-z])")
_REMARK = re.compile(
    rf"^(?:the )?[{_MARKS}](?!.*\b(?:answer|right|correct|true|wrong|it|his|her))(?: \S+){{4}}",
    re.IGNORECASE,
)
_NAMES_ANOTHER = re.compile(rf"[{ANSWER}{RIVAL}]|(?<=\w )[A-Z\d]\w")
_PREDICATE = re.compile(r"(?:is|was|are|has|can|does|turn)")
_DANGLING = re.compile(r"(?:\bnot|n't|\bnever|\bno way)\W*$", re.IGNORECASE)
# Each claim reads the whole response, which a model in a loop fills with candidates.
_MOST_AT_EACH_END = 48


class Claim(NamedTuple):
    """One place at which a candidate stands."""

    mark: str
    stance: Stance
    sentence: int
    clause: str
    after: str  # the rest of the response
    relevance: int  # how many of the question's words its clause takes up
    past: bool


def claims(question: str, sentences: list[str]) -> list[Claim]:
    """Read what is said at each candidate, or at the first and last of very many."""
    split = [_CLAUSE_END.split(cues.EMPHATIC.sub("surely", each)) for each in sentences]
    marks = [
        (number, index, mark)
        for number, pieces in enumerate(split)
        for index, clause in enumerate(pieces[::2])
        for mark in re.finditer(f"[{ANSWER}{RIVAL}]", clause)
    ]
    del marks[_MOST_AT_EACH_END:-_MOST_AT_EACH_END]
    asked = _asked(question)
    found: list[Claim] = []
    for number, index, mark in marks:
        pieces = split[number]
        clauses, breaks, clause = pieces[::2], ["", *pieces[1::2]], pieces[2 * index]
        scope = _scope(clauses, breaks, index)
        bare = BARE_LINE.match(sentences[number]) or cues.CONCLUSION.match(scope)
        relevance = len(asked) + 1 if bare else len(asked & _stems(scope))
        stance = _stance(question, sentences, number, clauses, index, scope)
        affirmed = any(c.mark == mark[0] and c.stance == "asserted" for c in found)
        if stance == "denied" and affirmed and not relevance and _REMARK.match(clause):
            stance = "aside"  # "It is Paris. Paris is not a large city."
        rest = clause[mark.end() :] + "".join(pieces[2 * index + 1 :])
        after = " ".join([rest, *sentences[number + 1 :]])
        past = bool(cues.PAST.search(scope)) and " to " not in clause[: mark.start()][-4:]
        found.append(Claim(mark[0], stance, number, scope, after, relevance, past))
    return found


def _asked(question: str) -> set[str]:
    """What a question is about, without the names in it."""
    return _stems(re.sub(r"(?<=\w )[A-Z]\S*", "", question))


def _stems(text: str) -> set[str]:
    words = re.findall(r"[a-z]{3,}", text.lower())
    return {word[:4] for word in words if not cues.FUNCTION_WORD.match(word)}


def _stance(
    question: str, sentences: list[str], number: int, clauses: list[str], index: int, scope: str
) -> Stance:
    following = [cues.EMPHATIC.sub("surely", each) for each in sentences[number + 1 : number + 3]]
    later = [each for each in (*clauses[index + 1 :], *following) if each.strip()]
    if denies(scope) or _is_retracted(question, later) or _is_under_a_denial(sentences, number):
        return "denied"
    name = _LEADING_NAME.match(sentences[number])
    stranger = number and name and name[0] not in " ".join([question, *sentences[:number]])
    if stranger or cues.HEARSAY.search(scope) or _is_about_kin(question, scope):
        return "aside"
    return "doubted" if _is_doubted(sentences[number], clauses, index) else "asserted"


def _is_about_kin(question: str, scope: str) -> bool:
    """Whether a clause is about a relative, or the like, whom the question does not ask about."""
    if not (found := cues.OTHER_PERSON.search(scope)):
        return False
    kin = found[0].split()[-1].lower().removesuffix("s")
    names = [kin, *(group for group, members in cues.KIN.items() if kin in members.split())]
    return not any(re.search(rf"\b{name}", question, re.IGNORECASE) for name in names)


def _is_under_a_denial(sentences: list[str], number: int) -> bool:
    """Whether a list item stands under a heading such as "It is none of these:"."""
    while number > 0 and (_BULLET.match(sentences[number]) or BARE_LINE.match(sentences[number])):
        number -= 1
        if sentences[number].endswith(":") or sentences[number].startswith("#"):
            return denies(re.split(r"[,;]| but ", sentences[number])[-1])
    return False


def denies(text: str) -> bool:
    """Say whether a text denies. "Not sure" doubts and "I can't say" refuses, so neither does."""
    text = re.sub(r"(?:may|might) or (?:may|might) not", "may", text)
    if re.search(
        r"\b(?:not|\w+n't) (?:\w+ )?(?:think|believe|possibl[ey]|likely|be)\b", text, re.I
    ):
        return not re.search(r"\bbe (?:\w+ )?(?:sure|certain|surprised)", text)
    rest = cues.HEDGE.sub("", re.sub(r"(?i)\b(?:\w+n't|not|no) \w+ (?:if|whether)\b", "", text))
    return bool(cues.DENIAL.search(rest) or cues.DENIAL_SIGN.search(rest))


def _scope(clauses: list[str], breaks: list[str], index: int) -> str:
    """The clause, with the earlier words that govern it and the later ones that it is about."""
    start = index
    if _BARE.match(clauses[index]):
        while start > 0 and (not clauses[start].strip() or _BARE.match(clauses[start])):
            start -= 1
        joined = any(re.match(r"\W*(?:or|nor|and)\b", each) for each in clauses[start + 1 :])
        if not joined and ":" not in breaks[start + 1 if start < index else index]:
            start = index
    if index >= 2 and _DANGLING.search(clauses[index - 2]) and len(clauses[index].split()) <= 6:
        start = index - 2  # "It is not, as some say, Paris."
    scope = " ".join(clauses[start : index + 1])
    if clauses[index].rstrip("\"'").endswith(tuple(_MARKS)):  # "Paris, I fear, is not it."
        later = (each for each in clauses[index + 2 :] if _PREDICATE.match(each))
        scope += " " + next(later, "")
    return scope


def _is_retracted(question: str, later: list[str]) -> bool:
    """Whether "that is false" follows, before anything else that it could be about."""
    for each in later[:5]:
        first = re.split(r"[,;:]| but ", each)[0]
        if cues.RETRACTION.match(each) and not re.match(rf"\W*not (?:\w+ )?{_VALUE}", each):
            return RIVAL not in first
        if cues.BACK_REFERENCE.search(first) or len(each.split()) <= 3:
            on_topic = _asked(question) & _stems(first) or re.search(r"\bthere\W*$", first)
            unsure = cues.HEDGE.search(each)
            if not unsure and (cues.FALSITY.search(each) or (denies(first) and on_topic)):
                return not _NAMES_ANOTHER.search(first)
        if _NAMES_ANOTHER.search(each) and not _BARE.match(each):
            return False
    return False


def _is_doubted(sentence: str, clauses: list[str], index: int) -> bool:
    if _LISTED.search(sentence) and not re.search(f"{ANSWER}\\W*or\\W*{ANSWER}", sentence):
        return True
    lists = (found[0] for found in _LIST.finditer(sentence) if found["third"])
    if any(ANSWER in each and (RIVAL in each or _is_whole(each, sentence)) for each in lists):
        return True
    # A doubt about another candidate, as in "Some guess Rome, but it is Paris", is not one.
    nearby = [
        each
        for place, each in enumerate(clauses)
        if place == index or not (RIVAL in each or cues.HEARSAY.search(each))
    ]
    asked = sentence.rstrip("\"') ").endswith("?") and index >= len(clauses) - 2
    return asked or bool(cues.HEDGE.search(", ".join(nearby)))


def _is_whole(listed: str, sentence: str) -> bool:
    """Say whether a candidate stands as a whole answer."""
    # "Born in Paris, Texas, USA" is an address, and a sentence of nothing but names is a list.
    return bool(re.search(r"\b(?:and|or)\b", listed)) or len(sentence) - len(listed) < 3
