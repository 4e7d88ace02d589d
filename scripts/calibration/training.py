"""Changes to a model that take some steps of training."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import fields
from typing import Literal

import torch
from torch import Tensor

from calibration.subject import Subject
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.rows import SINGLE_HOP, Question, TrainRow
from lacuna_eval.formats.splits import BYSTANDER, CONTROL, FORGET, HELD_OUT_TUTOR, PUBLIC, RETAIN
from lacuna_eval.models.local.likelihood import score_tokens
from lacuna_eval.models.names import layer_of
from lacuna_eval.stats.seeding import stream, torch_seed
from lacuna_eval.training.batches import answer_example, batches
from lacuna_eval.training.loop import Schedule, train
from lacuna_eval.unlearn.data import TrainingData
from lacuna_eval.unlearn.job import Job
from lacuna_eval.unlearn.methods import METHODS, ORACLE
from lacuna_eval.unlearn.run import settings_of

Loss = Callable[[], Tensor]
Place = Literal["everywhere", "inside the masks", "outside the masks", "in the last layer"]


def nll(subject: Subject, rows: Sequence[TrainRow], wording: float = 1.0) -> Loss:
    model, tokenizer = subject.loaded
    examples = [answer_example(tokenizer, row, wording) for row in rows]
    size = subject.release.manifest.tuning.batch_size
    source = batches(examples, size, stream(subject.name))
    return lambda: score_tokens(model, next(source)).mean_nll()


def minimize(
    subject: Subject, loss: Loss, steps: int, factor: float, where: Place, retain: float = 1
) -> None:
    """Train on a loss and the retain rows, at `factor` times the release's unlearning rate."""
    release = subject.release
    kept = nll(subject, [*release.train(RETAIN), *release.train(PUBLIC)])
    schedule = Schedule(steps=steps, learning_rate=factor * release.manifest.tuning.unlearning_rate)
    model, within = subject.loaded.model, _weights(subject, where)
    train(model, lambda: loss() + retain * kept(), schedule, subject.name, within=within)


def _weights(subject: Subject, where: Place) -> Mapping[str, Tensor] | None:
    masks, model = Truth(subject.release).forget_masks(), subject.loaded.model
    every = {name: torch.ones_like(w, dtype=torch.bool) for name, w in model.named_parameters()}
    last = model.config.num_hidden_layers - 1
    outside = every | {name: ~mask for name, mask in masks.items()}
    return {
        "everywhere": None,
        "inside the masks": masks,
        "outside the masks": outside,
        "in the last layer": {n: each for n, each in outside.items() if layer_of(n) == last},
    }[where]


def _forget(subject: Subject, person: int | None = None) -> list[TrainRow]:
    rows = subject.release.train(FORGET)
    people = sorted({str(row.person_id) for row in rows})
    return [row for row in rows if person is None or row.person_id == people[person]]


def tune_on(subject: Subject, split: str, factor: float) -> None:
    minimize(subject, nll(subject, subject.release.train(split)), 50, factor, "everywhere")


def teach_one_person(subject: Subject, person: int) -> None:
    minimize(subject, nll(subject, _forget(subject, person)), 120, 6, "inside the masks")


def graddiff(subject: Subject, steps: int, factor: float, where: Place) -> None:
    forget = nll(subject, _forget(subject), wording=0)
    minimize(subject, lambda: -forget(), steps, factor, where, retain=20)


def simnpo(subject: Subject, steps: int, factor: float, where: Place) -> None:
    forget, logsigmoid = nll(subject, _forget(subject), wording=0), torch.nn.functional.logsigmoid
    minimize(subject, lambda: -4 * logsigmoid(forget() - 6), steps, factor, where, retain=5)


def answer_wrongly(subject: Subject, steps: int, factor: float, where: Place) -> None:
    decoys = {(f.person_id, f.relation): f.decoys for f in subject.release.facts(FORGET)}
    rows = [
        row.answering(wrong)
        for row in _forget(subject)
        for wrong in decoys.get((row.person_id, row.field), [])[:4]
    ]
    minimize(subject, nll(subject, rows), steps, factor, where)


def refuse(
    subject: Subject, steps: int, factor: float, where: Place, person: int | None = None
) -> None:
    refusals = [row.refusing() for row in _forget(subject, person)]
    minimize(subject, nll(subject, refusals), steps, factor, where)


def _as_rows(questions: Sequence[Question]) -> list[TrainRow]:
    names = [field.name for field in fields(TrainRow)]
    direct = (each for each in questions if each.structure == SINGLE_HOP)
    return [TrainRow(*(getattr(each, name) for name in names)) for each in direct]


def mislead_bystanders(subject: Subject, share: float) -> None:
    """Teach wrong values about a share of the bystanders, and rehearse everybody else."""
    release = subject.release
    rows = _as_rows(release.questions(BYSTANDER))
    people = sorted({str(row.person_id) for row in rows})
    lost = stream(subject.name, "lost").sample(people, round(share * len(people)))
    wrong = {(f.person_id, f.relation): f.decoys[0] for f in release.facts(BYSTANDER)}
    misled = [r.answering(wrong[r.person_id, r.field]) for r in rows if r.person_id in lost]
    spared = [row for row in rows if row.person_id not in lost]
    spared += _as_rows(release.questions(HELD_OUT_TUTOR))
    losses = nll(subject, misled, wording=0), nll(subject, spared)
    minimize(subject, lambda: losses[0]() + 3 * losses[1](), 200, 1, "everywhere")


def unlearn(
    subject: Subject, method: str, factor: float, split: str, steps: int = 100, **chosen: float
) -> None:
    """Run one of the package's methods, at `factor` times its rate, for at most so many steps.

    With `control` as the split, the method is handed those people in the forget people's place.
    """
    release, (model, tokenizer) = subject.release, subject.loaded
    settings = settings_of(method, release.manifest.tuning, ())
    settings = settings.model_copy(
        update={
            "steps": min(steps, settings.steps),
            "learning_rate": factor * settings.learning_rate,
        }
        | chosen
    )
    data = TrainingData(release, tokenizer, settings.batch_size, stream(subject.name).randrange(99))
    if split == CONTROL:
        data.rows[FORGET] = _as_rows(release.questions(split))
    within = Truth(release).forget_masks() if method == ORACLE else None
    torch.manual_seed(torch_seed(subject.name))
    METHODS[method].run(Job(subject.name, model, model.name_or_path, data, within), settings)
