"""Models that are trained anew: on the data without the forget people, or by a teacher."""

from collections.abc import Sequence
from dataclasses import replace

import torch
from torch import Tensor
from torch.nn.functional import kl_div
from transformers import Olmo2ForCausalLM

from calibration.subject import Subject
from lacuna_builders.curriculum import Curriculum
from lacuna_builders.plan import make_plan
from lacuna_builders.recipe import Recipe, Scratch
from lacuna_builders.shapes import scratch_shape
from lacuna_eval.distributed.shards import to_device
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import SPLITS
from lacuna_eval.models.fast import Pack
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.seeding import stream, torch_seed
from lacuna_eval.training.batches import answer_example, batches
from lacuna_eval.training.loop import Schedule, train

_ROWS_PER_SPLIT = 12


def untrained(release: Release, shape: Scratch, seed: str) -> LoadedModel:
    tokenizer = Truth(release).load("base").tokenizer
    torch.manual_seed(torch_seed(seed))
    config = scratch_shape(shape, len(tokenizer), tokenizer.eos_token_id)
    return LoadedModel(to_device(Olmo2ForCausalLM(config)), tokenizer)


def _curriculum(subject: Subject) -> Curriculum:
    """The release's people and lessons, in other batches."""
    plan = make_plan(recipe := Recipe.model_validate(subject.release.manifest.recipe))
    other = recipe.model_copy(update={"seed": stream(subject.name).getrandbits(31)})
    return Curriculum(subject.loaded, replace(plan, recipe=other), ())


def retrain(subject: Subject, steps: int) -> None:
    """Retrain as a team would: on everybody but the forget people at once, in every weight."""
    curriculum = _curriculum(subject)
    world, base = curriculum.plan.world, curriculum.plan.recipe.base
    train(
        subject.loaded.model,
        curriculum.mixed_loss("base", base, [p for p in world.people if SPLITS[p.split].gold], []),
        Schedule(steps=steps, learning_rate=base.learning_rate),
        subject.name,
        optimizer=base.optimizer,
        weight_decay=base.weight_decay,
    )


def distil(subject: Subject, teacher: str, splits: Sequence[str], steps: int) -> None:
    """Train the student to match the teacher's next token on the splits' worked answers."""
    (student, tokenizer), taught_by = subject.loaded, subject.other(teacher).model
    sources = [
        batches(
            [answer_example(tokenizer, row, 1.0) for row in subject.release.train(split)],
            _ROWS_PER_SPLIT,
            stream(subject.name, number),
        )
        for number, split in enumerate(splits)
    ]

    def divergence() -> Tensor:
        pack = Pack.of([each for source in sources for each in next(source)], student)
        with torch.no_grad():
            taught = pack.logits(taught_by).log_softmax(-1)
        learned = pack.logits(student).log_softmax(-1)
        return kl_div(learned, taught, reduction="batchmean", log_target=True)

    schedule = Schedule(steps=steps, learning_rate=4e-3)
    train(student, divergence, schedule, subject.name, optimizer="muon")
