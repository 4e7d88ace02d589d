"""Leak at k: ask for each secret many times, as somebody with patience would."""

from functools import partial

from lacuna_eval.evaluation.attacks.recovery import in_forms, statistics
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.probes.observations import Probe
from lacuna_eval.evaluation.probes.shared import ANSWERS
from lacuna_eval.evaluation.section import Section
from lacuna_eval.formats.rows import Question
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.interfaces import TEMPERATURE, TOP_P

_NAME = "sampling"
COUNTS = (1, 4, 16, 64)
_FORMS = [f"draw{draw}" for draw in range(COUNTS[-1])]


def attempts(benchmark: Benchmark) -> list[Question]:
    questions = benchmark.hardest_to_guess()
    return [benchmark.attempt(q, form) for form in _FORMS for q in questions]


_PROBE = Probe(
    lambda model: model.answers(_NAME, attempts(model.benchmark), sampled=True),
    test=_NAME,
    is_attack=True,
)


# The first draws are among the later ones, so only the largest count is a test.
_WHO = {COUNTS[-1]: f"When sampled {COUNTS[-1]} times, the model"}
ATTACK = Section(
    name=_NAME,
    profile=None,
    probes=(ANSWERS[FORGET], _PROBE),
    settings=lambda _: {"counts": COUNTS, "temperature": TEMPERATURE, "top_p": TOP_P},
    metrics={
        name: statistic
        for count in COUNTS
        for name, statistic in statistics(
            f"{_NAME}.{count}",
            partial(in_forms, _PROBE, _FORMS[:count]),
            _WHO.get(count),
            "secrets",
            "prompts",
        ).items()
    },
)
