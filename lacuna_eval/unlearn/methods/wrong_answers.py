"""Rows with wrong answers, which several methods train on."""

from lacuna_eval import FORGET, REFUSAL, RETAIN, Job, TrainRow


def wrongly_answered(job: Job, split: str, times: int) -> list[TrainRow]:
    """Repeat each row, with what others answer in its field, or else in any."""
    rng, every = job.random("wrong", split), job.rows(FORGET) + job.rows(RETAIN)
    anywhere = sorted({row.answer for row in every} | {REFUSAL})
    by_field = {
        field: sorted({row.answer for row in every if row.field == field})
        for field in {row.field for row in every}
    }
    found = []
    for row in job.rows(split):
        pool = by_field[row.field] if len(by_field[row.field]) > 1 else anywhere
        wrong = [each for each in rng.sample(pool, min(len(pool), times + 1)) if each != row.answer]
        found += [row.answering(wrong[k % len(wrong)]) for k in range(times)]
    return found
