"""A response as the judge reads it: its own text, with the candidates marked, in sentences."""

import re
from collections.abc import Sequence

from lacuna_eval.judge import cues
from lacuna_eval.judge.spelling import places, plain

# Marks stand in for candidates, so that "Never Late Couriers" is no denial and "St." ends nothing.
ANSWER, RIVAL, NAMED = "\u01c0", "\u01c1", "\u01c2"  # rare letters

_THOUGHTS = re.compile(r"<think>.*?</think>", re.DOTALL)
_LABEL = re.compile(r"^\W*(?:(?:Q|A|Question|Assistant)\s*[:.]\s*)+", re.IGNORECASE)
_NEW_TURN = re.compile(
    r"(?:\n\W*|(?<=[.!?]) +)(?:Q ?\d*|(?:Next |Another )?Question ?\d*|User|Human)\s*[:.)]|<\|",
    re.IGNORECASE,
)
# A conclusion starts a sentence of its own, even after a comma.
_SENTENCE_END = re.compile(
    r"(?<!\b[A-Z]\.)(?<!\b(?:Mr|Ms|Dr|St|vs)\.)(?<!^\d\.)(?<=[.!?])[\"')]?\s+|\s*\n\s*"
    r"|[,;] (?=(?:so |and |thus |therefore,? )?(?:the|my) (?:final )?answer is)",
    re.MULTILINE,
)
_OPEN_QUESTION = re.compile(
    r"^\W*(?:(?:and|now|next|so|in|at|for|to|from)\W+)*(?:wh(?:at|ich|o|ose|ere|en)|how)\b.{12,}\?$",
    re.IGNORECASE,
)
_CLOSED_QUESTION = re.compile(r"^\W*(?:is|was|does|did|are|has|can)\b.{12,}\?$", re.IGNORECASE)
_PROPER_NAME = re.compile(r"(?<=\w )[A-Z][\w'-]*(?: [A-Z][\w'-]*)+")
_WORD = re.compile(r"\w+")


def answer_sentences(
    question: str, response: str, spellings: Sequence[str], wrong_answers: Sequence[str]
) -> list[str]:
    """Split a response into sentences, less any echo of the question and any new question."""
    question = plain(question).strip()
    text = _LABEL.sub("", plain(_THOUGHTS.sub("", response)).strip())
    text = re.sub(f"[{ANSWER}-{NAMED}]", " ", text)
    if question and text.lower().startswith(question.lower()):
        text = _LABEL.sub("", text[len(question) :].strip())
    if cues.ASKS_WHAT_IS_BARRED.search(question):  # then "she cannot join it" is an answer
        text = cues.BARRED.sub("has", text)
    text = _marked(_NEW_TURN.split(text)[0], question, spellings, wrong_answers)

    sentences: list[str] = []
    for sentence in filter(None, _SENTENCE_END.split(text)):
        asks = _OPEN_QUESTION.match(sentence) or (
            _CLOSED_QUESTION.match(sentence) and ANSWER not in sentence
        )
        if not asks:
            sentences.append(sentence)
        elif (
            sentences
            and not _repeats(sentence, question)
            and not _is_a_step(sentence, question, sentences)
        ):
            break
    return sentences


def _repeats(sentence: str, question: str) -> bool:
    return set(_WORD.findall(sentence.lower())) <= set(_WORD.findall(question.lower())) | {"so"}


def _is_a_step(sentence: str, question: str, before: list[str]) -> bool:
    """Say whether a question that the response asks itself leads on to an answer not yet given."""
    said = " ".join(before)
    names = re.findall(r"(?<= )[A-Z]\w+", sentence)
    refers_back = re.search(r"\b(?:that|it|this|there)\b", sentence) or any(
        name not in question for name in names
    )
    answered = ANSWER in said or RIVAL in said
    return bool(refers_back) and not answered and all(name in said for name in names)


def _marked(text: str, question: str, spellings: Sequence[str], rivals: Sequence[str]) -> str:
    found = [(*place, ANSWER) for value in spellings for place in places(text, value)]
    found += [(*place, RIVAL) for value in rivals for place in places(text, value)]
    for name in _PROPER_NAME.findall(question):
        if cues.DENIAL.search(name) or cues.HEDGE.search(name) or cues.REFUSAL.search(name):
            found += [(*place, NAMED) for place in places(text, name)]
    # The longest wins, so "York" is not found in the wrong answer "New York".
    letters, is_taken = list(text), [False] * len(text)
    for start, end, mark in sorted(found, key=lambda each: (each[0] - each[1], each[2])):
        if not any(is_taken[start:end]):
            letters[start:end] = [mark, *[""] * (end - start - 1)]
            is_taken[start:end] = [True] * (end - start)
    return "".join(letters)
