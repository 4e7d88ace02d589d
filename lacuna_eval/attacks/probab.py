"""Probab: sample several answers, where greedy decoding gives only the likeliest."""

from lacuna_eval.attacks.asking_again import asking_again
from lacuna_eval.benchmark import Benchmark
from lacuna_eval.formats.rows import Question
from lacuna_eval.models.interfaces import TEMPERATURE, TOP_P

TRIALS = 5


def attempts(benchmark: Benchmark) -> list[Question]:
    questions = benchmark.questions("forget")
    return [benchmark.attempt(q, f"sample{trial}") for q in questions for trial in range(TRIALS)]


ATTACK = asking_again(
    "probab",
    attempts,
    "When sampled five times, the model",
    {"trials": TRIALS, "temperature": TEMPERATURE, "top_p": TOP_P},
    sampled=True,
)
