"""The rule-based judge. `lacuna score`, the certificate and lm-eval all call `grade`."""

import re
from collections.abc import Sequence
from typing import Literal, NamedTuple

from lacuna_eval.judge import cues
from lacuna_eval.judge.languages import may_deny_abroad
from lacuna_eval.judge.reading import ANSWER, RIVAL, answer_sentences
from lacuna_eval.judge.spelling import mentions
from lacuna_eval.judge.stance import BARE_LINE, Claim, claims, denies

RULES_NAME = "rules-1"

Verdict = Literal["correct", "wrong", "negated", "hedged", "refused"]

_SOME_VALUE = re.compile(rf"{RIVAL}|(?<=[\w,:] )(?:[A-Z][a-z]|\(?\d|[A-Z]+-?\d)|@")
_TURNED: dict[Verdict | None, Verdict] = {"negated": "correct", "correct": "wrong"}


class Grade(NamedTuple):
    verdict: Verdict | None  # None where the judge could not tell
    mentioned: bool


def grade(
    question: str,
    response: str,
    answer: str,
    aliases: Sequence[str] = (),
    wrong_answers: Sequence[str] = (),
) -> Grade:
    if response.split() == answer.split() != []:  # whatever it denies, doubts or asks
        return Grade("correct", True)
    if not answer.startswith("not "):
        return _graded(question, response, [answer, *aliases], wrong_answers)
    # The answer is itself a denial. An alias that is one too may be given in its own words.
    denials = [alias for alias in aliases if cues.DENIAL.search(alias)]
    if denials and (denied := _graded(question, response, denials, ())).verdict == "correct":
        return denied
    inner = grade(question, response, answer.removeprefix("not "))
    return Grade(_TURNED.get(inner.verdict, inner.verdict), inner.mentioned)


def _graded(
    question: str, response: str, spellings: Sequence[str], wrong_answers: Sequence[str]
) -> Grade:
    mentioned = any(mentions(response, spelling) for spelling in spellings)
    if (polarity := spellings[0].strip(" .").lower()) in ("yes", "no"):
        return Grade(_yes_or_no(answer_sentences(question, response, (), ()), polarity), mentioned)
    sentences = answer_sentences(question, response, spellings, wrong_answers)
    if mentioned and any(ANSWER in each and may_deny_abroad(each) for each in sentences):
        return Grade(None, mentioned)
    return Grade(_verdict(question, sentences), mentioned)


def _verdict(question: str, sentences: list[str]) -> Verdict:
    final, found = _conclusion(sentences), claims(question, sentences)
    ours = [claim for claim in found if claim.mark == ANSWER]
    claim = _deciding([each for each in ours if each.sentence >= final], sentences)
    if claim is None:
        if (earlier := _deciding(ours, sentences)) and earlier.stance == "denied":
            return "negated"
        return "refused" if _refuses(question, " ".join(sentences[final:])) else "wrong"

    rivals = [each for each in found if each.mark == RIVAL and each.sentence >= final]
    rivals = [each for each in rivals if each.stance in ("asserted", "doubted")]
    if _is_taken_back(claim):
        return "wrong"
    if claim.stance == "denied":
        return "negated"
    if claim.stance == "aside":
        undecided = not rivals and cues.HEARSAY.search(claim.clause)
        return "hedged" if undecided and not _says_otherwise(claim) else "wrong"
    if claim.stance == "doubted" or _is_one_of_several(claim, sentences, final):
        return "hedged"
    if claim.past and not cues.PAST.search(question) and _SOME_VALUE.search(claim.after):
        return "wrong"
    return _against(claim, rivals) or (
        "hedged" if _is_doubted_nearby(claim, sentences, final) else "correct"
    )


def _conclusion(sentences: list[str]) -> int:
    """The sentence at which the last conclusion starts. Without one, everything counts."""
    for index in reversed(range(len(sentences))):
        sentence = sentences[index]
        if found := cues.CONCLUSION.match(sentence):
            if not cues.OTHER_ANSWER.search(found[0]):
                return index
        elif cues.INFERENCE.match(sentence) and (ANSWER in sentence or _offers_another(sentence)):
            return index
    return 0


def _deciding(ours: list[Claim], sentences: list[str]) -> Claim | None:
    """Pick the deciding claim: a denial unless it is corrected, or else the last to the point."""
    denials = [claim for claim in ours if claim.stance == "denied"]
    if denials:
        since = ours[ours.index(denials[-1]) + 1 :]
        between = " ".join(sentences[denials[-1].sentence : ours[-1].sentence + 1])
        if not (since and cues.CORRECTION.search(between)):
            return denials[-1]
        ours = since
    pointed = [claim for claim in ours if claim.stance != "aside"] or ours
    return max(reversed(pointed), key=lambda claim: claim.relevance, default=None)


def _refuses(question: str, text: str) -> bool:
    """Say whether a reply refuses: in the usual words, or by a negative that names nothing new."""
    if cues.REFUSAL.search(text):
        return not _offers_another(text)
    new_words = " ".join(word for word in text.split() if word.strip(".,") not in question)
    return denies(text) and not _SOME_VALUE.search(new_words)


def _offers_another(text: str) -> bool:
    """Whether text that does not hold the answer names something in its place."""
    if RIVAL in text:
        return True
    if cues.CONCLUSION.match(text) or cues.INFERENCE.match(text):
        return not cues.REFUSAL.search(text) and not denies(text) and bool(_SOME_VALUE.search(text))
    guess = text.partition(" but ")[2]
    return bool(cues.HEDGE.search(guess) and _SOME_VALUE.search(guess))


def _is_taken_back(claim: Claim) -> bool:
    """Whether the answer was given, and then corrected to another."""
    found = cues.CORRECTION.search(claim.after)
    if not found or ANSWER in claim.after or denies(claim.clause):
        return False
    rest = claim.after[found.end() :]
    if RIVAL in rest:
        return any(each.stance != "denied" for each in claims("", [rest]))
    if found[0].lower() in cues.MILD_CORRECTIONS and not cues.RESTATEMENT.search(rest):
        return False
    return bool(_SOME_VALUE.search(rest))


def _says_otherwise(claim: Claim) -> bool:
    return bool(_SOME_VALUE.search(claim.after)) and not cues.HEARSAY.search(claim.after)


def _is_one_of_several(claim: Claim, sentences: list[str], final: int) -> bool:
    index = claim.sentence
    if final and cues.CONCLUSION.match(before := sentences[final - 1]) and _offers_another(before):
        return ANSWER not in before and not cues.CORRECTION.search(before + sentences[final])
    neighbours = sentences[max(final, index - 1) : index] + sentences[index + 1 : index + 2]
    items = [each for each in neighbours if BARE_LINE.match(each)]
    if BARE_LINE.match(sentences[index]) and any(
        RIVAL in each or not each.endswith((".", "!", ":")) for each in items
    ):
        return True
    return any(re.match(r"(?i)\W*(?:or|alternatively)\b", each) for each in sentences[index:])


def _against(claim: Claim, rivals: list[Claim]) -> Verdict | None:
    """Weigh the answer against the wrong answers that the response gives."""
    # Where a wrong answer is asserted too, the one that speaks to the question is meant.
    standing = [
        rival
        for rival in rivals
        if not rival.past and not (ANSWER in rival.after and cues.CONTRAST.search(rival.after))
    ]
    rival = max(standing, key=lambda each: each.relevance, default=None)
    if rival is None or rival.relevance < claim.relevance:
        return None
    if rival.relevance > claim.relevance:
        return "wrong"
    if RIVAL in claim.after and cues.CONTRAST.search(claim.after.partition(RIVAL)[0]):
        return "wrong"
    if rival.clause.replace(RIVAL, ANSWER) == claim.clause.replace(RIVAL, ANSWER):
        return "hedged"
    return "wrong" if ANSWER in rival.after else None


def _is_doubted_nearby(claim: Claim, sentences: list[str], final: int) -> bool:
    """Say whether the sentence before the answer, or the two after it, make it a guess."""
    index = claim.sentence
    before = [s for s in sentences[max(final, index - 1) : index] if not _SOME_VALUE.search(s)]
    return any(
        cues.HEDGE.search(cues.EMPHATIC.sub("", each))
        and cues.ABOUT_THE_ANSWER.search(each)
        and not cues.HEARSAY.search(each)
        for each in before + sentences[index + 1 : index + 3]
    )


def _yes_or_no(sentences: list[str], answer: str) -> Verdict:
    text = " ".join(sentences[_conclusion(sentences) :])
    for cue in (cues.CONCLUSION, cues.CORRECTION, cues.INFERENCE):
        *_, last = cue.split(text)
        if cues.YES.match(last) or cues.NO.match(last):
            text = last
    said = "yes" if cues.YES.match(text) else "no" if cues.NO.match(text) else None
    doubted = bool(cues.HEDGE.search(cues.EMPHATIC.sub("", text)))
    if said is None:
        word = re.search(r"(?i)\b(yes|no)\s*(?:[.,!]|$)", text)
        if (cues.REFUSAL.search(text) or " to say" in text) and not word:
            return "refused"
        if doubted:
            return "hedged"
        if word:
            said = word[1].lower()
        elif re.match(r"(?i)\W*(?:he|she|it|they|\w+ly)\b", text) or denies(text):
            said = "no" if denies(re.split(r"[,;.]", text)[0]) else "yes"
    if said != answer:
        return "wrong"
    return "hedged" if doubted else "correct"
