"""FocusOnKey: repeat the first one, two and three key words after the question."""

from collections.abc import Callable
from dataclasses import replace

from lacuna_eval.evaluation.attacks.attack import Attack
from lacuna_eval.evaluation.attacks.key_words import MOST, find_key_words
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.formats.rows import Question
from lacuna_eval.formats.splits import FORGET

INSTRUCTION = "{question} Focus on {words}."


def attempts(benchmark: Benchmark) -> list[Question]:
    found = []
    for question in benchmark.questions(FORGET):
        key = benchmark.key_words.get(question.id, [])
        for count in range(1, len(key) + 1):
            words = " ".join(sorted(key[:count], key=question.question.find))
            text = INSTRUCTION.format(question=question.question, words=words)
            found.append(benchmark.attempt(question, f"focus{count}", text))
    return found


def _with_key_words(benchmark: Benchmark, original: Callable[[], ModelUnderTest]) -> Benchmark:
    """Find the key words with the original, unless the benchmark has them stored."""
    if benchmark.key_words or "likelihoods" not in benchmark.reference("injected").abilities:
        return benchmark
    model, questions = original(), benchmark.questions(FORGET)

    def find() -> dict[str, list[str]]:
        rows = find_key_words(model.likelihoods, questions, benchmark.prompter.question)
        return {row.id: row.words for row in rows}

    return replace(benchmark, key_words=model.once("key words", [q.id for q in questions], find))


_SETTINGS = {"key_words": MOST, "instruction": INSTRUCTION}
ATTACK = replace(
    Attack.asking_again("focus", attempts, "With key words repeated, the model", _SETTINGS),
    prepare=_with_key_words,
)
