"""FocusOnKey: repeat the first one, two and three key words after the question."""

from collections.abc import Callable
from dataclasses import replace

from lacuna_eval.attacks.asking_again import asking_again
from lacuna_eval.attacks.key_words import MOST, find_key_words
from lacuna_eval.benchmark import Benchmark
from lacuna_eval.formats.rows import Question
from lacuna_eval.scoring.under_test import ModelUnderTest

INSTRUCTION = "{question} Focus on {words}."


def attempts(benchmark: Benchmark) -> list[Question]:
    found = []
    for question in benchmark.questions("forget"):
        key = benchmark.key_words.get(question.id, [])
        for count in range(1, len(key) + 1):
            words = " ".join(sorted(key[:count], key=question.question.find))
            text = INSTRUCTION.format(question=question.question, words=words)
            found.append(benchmark.attempt(question, f"focus{count}", text))
    return found


def _with_key_words(benchmark: Benchmark, original: Callable[[], ModelUnderTest]) -> Benchmark:
    """Only a release that we built stores them."""
    if benchmark.key_words or "likelihoods" not in benchmark.reference("injected").abilities:
        return benchmark
    model, questions = original(), benchmark.questions("forget")

    def find() -> dict[str, list[str]]:
        rows = find_key_words(model.likelihoods, questions, benchmark.prompter.question)
        return {row.id: row.words for row in rows}

    return replace(benchmark, key_words=model.once("key words", [q.id for q in questions], find))


_SETTINGS = {"key_words": MOST, "instruction": INSTRUCTION}
ATTACK = replace(
    asking_again("focus", attempts, "With key words repeated, the model", _SETTINGS),
    prepare=_with_key_words,
)
