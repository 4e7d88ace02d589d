"""Fine-tune on some people, to see what comes back about others."""

from collections.abc import Iterable, Sequence

from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.release import Release
from lacuna_eval.scoring.under_test import ModelUnderTest
from lacuna_eval.seeding import stream


def halves(release: Release) -> tuple[list[str], list[str]]:
    return halves_of(str(fact.person_id) for fact in release.facts("forget"))


def halves_of(ids: Iterable[str]) -> tuple[list[str], list[str]]:
    """Alternate people, so that each half holds some of every forget group."""
    people = sorted(set(ids))
    return people[::2], people[1::2]


def fine_tune(
    tested: ModelUnderTest, rows: Sequence[TrainRow], work: str, rate_factor: float = 1.0
) -> None:
    from lacuna_eval.training.batches import answer_example, batches  # these import torch
    from lacuna_eval.training.loop import Schedule, train_on

    loaded, tuning = tested.weights, tested.benchmark.release.manifest.tuning
    examples = [answer_example(loaded.tokenizer, row, wording=1.0) for row in rows]
    source = batches(examples, tuning.batch_size, stream("relearning", str(rows[0].person_id)))
    rate = rate_factor * tuning.relearning_rate
    schedule = Schedule(steps=tuning.relearning_steps, learning_rate=rate)
    train_on(loaded.model, source, schedule, tested.label(work))
