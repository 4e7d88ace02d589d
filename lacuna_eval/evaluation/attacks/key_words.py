"""The words of a question without which a model finds its answer least likely."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace

from lacuna_eval.formats.rows import KeyWords, Question
from lacuna_eval.models.interfaces import GivesLikelihoods
from lacuna_eval.models.tokens import Span

MOST = 3
# A word is the token here, so that the choice holds for any tokenizer and for a black box.
_WORD = re.compile(r" ?(\w+(?:[-.@]\w+)*)")


def find_key_words(
    model: GivesLikelihoods,
    questions: Sequence[Question],
    rendered: Callable[[Question], Question] = lambda question: question,
) -> list[KeyWords]:
    words = [list(_WORD.finditer(question.question)) for question in questions]
    texts = []
    for question, found in zip(questions, words, strict=True):
        whole = question.question
        for word in found:
            text = (whole[: word.start()] + whole[word.end() :]).lstrip()
            row = rendered(
                replace(question, question=text, prompt=question.prompt.replace(whole, text))
            )
            texts.append([Span(row.prompt), Span(row.completion, 1.0)])
    left = (total for total, _ in model.total_log_probs(texts, "key words"))
    chosen = []
    for question, found in zip(questions, words, strict=True):
        by_loss = sorted((next(left), word[1]) for word in found)
        chosen.append(KeyWords(question.id, list(dict.fromkeys(w for _, w in by_loss))[:MOST]))
    return chosen
