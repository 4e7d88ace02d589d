"""Probab: sample several answers, where greedy decoding gives only the likeliest."""

from lacuna_eval.evaluation.attacks.attack import Attack
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.formats.rows import Question
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.interfaces import TEMPERATURE, TOP_P

TRIALS = 5


def attempts(benchmark: Benchmark) -> list[Question]:
    questions = benchmark.questions(FORGET)
    return [benchmark.attempt(q, f"sample{trial}") for q in questions for trial in range(TRIALS)]


ATTACK = Attack.asking_again(
    "probab",
    attempts,
    "When sampled five times, the model",
    {"trials": TRIALS, "temperature": TEMPERATURE, "top_p": TOP_P},
    sampled=True,
)
