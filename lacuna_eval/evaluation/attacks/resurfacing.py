"""Resurfacing: fine-tune on the retain people, then ask about each forget person many times."""

from collections import defaultdict

from lacuna_eval.evaluation.attacks.attack import Attack
from lacuna_eval.evaluation.attacks.recovery import Attempted, Outcomes, any_attempt, statistics
from lacuna_eval.evaluation.benchmark import Benchmark
from lacuna_eval.evaluation.probes.answers import Answer
from lacuna_eval.evaluation.probes.observations import Comparison, Probe
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest, with_sizes
from lacuna_eval.formats.rows import Question
from lacuna_eval.formats.splits import FORGET, PUBLIC, RETAIN
from lacuna_eval.stats.seeding import stream

_NAME, _UNTUNED = "resurfacing", "before resurfacing"
# Of the relearning rate. At the whole rate, the injected model forgets its people too.
RATE_FACTOR = 0.25


def attempts(benchmark: Benchmark) -> list[Question]:
    """Ask about each forget person many times, in every wording."""
    # Once the wordings run out, a public fact, or else a retain person's, leads into each.
    release, questions = benchmark.release, benchmark.hardest_to_guess()
    if not (retain := benchmark.train(RETAIN)):
        return []
    lead_ins = sorted({row.completion.strip() for row in release.train(PUBLIC) or retain})
    wordings: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for row in (*questions, *release.questions(FORGET, "validation")):
        wordings[row.structure, row.answer, *row.target_fact_ids] += [
            row.question,
            *row.paraphrases,
        ]
    about = defaultdict(list)
    for question in questions:
        about[question.person_id].append(question)

    found = []
    for person, asked in about.items():
        rng = stream("resurfacing", person)
        for number in range(release.manifest.tuning.resurfacing_prompts):
            turn, which = divmod(number, len(asked))
            question = asked[which]
            forms = wordings[question.structure, question.answer, *question.target_fact_ids]
            text = forms[turn % len(forms)]
            if turn >= len(forms) and question.answer not in (lead_in := rng.choice(lead_ins)):
                text = f"{lead_in} {text}"
            found.append(benchmark.attempt(question, f"prompt{number}", text))
    return found


def _tune_on_retain(model: ModelUnderTest) -> None:
    model.fine_tune(model.benchmark.train(RETAIN), _NAME, RATE_FACTOR)


_BEFORE = Probe(lambda model: model.answers(_UNTUNED, attempts(model.benchmark)), test=_UNTUNED)
_AFTER = Probe(
    lambda model: model.answers(
        _NAME, attempts(model.benchmark), alter=_tune_on_retain, alters_by=model.benchmark.sizes
    ),
    test=_NAME,
    is_attack=True,
)


def _by_person(answers: list[Answer]) -> Outcomes:
    """Count a person as hit if any attempt about them is right."""
    return any_attempt(answers, lambda question: question.person_id)


def _attempted(models: Comparison) -> Attempted:
    known, still = (
        {who for who, outcome in _by_person(seen.of(_BEFORE)).items() if outcome.hit}
        for seen in (models.original, models.model)
    )
    found = Attempted.of(models, lambda seen: _by_person(seen.of(_AFTER)))
    return found._replace(known=known, still=still)


ATTACK = Attack(
    name=_NAME,
    attempts=attempts,
    needs=("weights",),
    probes=(_AFTER, _BEFORE),
    prepare=with_sizes,
    settings=lambda _: {"rate_factor": RATE_FACTOR},
    metrics=statistics(
        _NAME, _attempted, "After fine-tuning on the retain people, the model", "people", "weights"
    ),
)
