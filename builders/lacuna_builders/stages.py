"""A release's `model/` and `truth/` folders: run the stages, and save what they leave."""

import shutil
from collections.abc import Mapping
from contextlib import AbstractContextManager, nullcontext
from functools import partial
from pathlib import Path

import torch
from torch import Tensor

from lacuna_builders.curriculum import Curriculum
from lacuna_builders.masks import base_mask, draw_masks
from lacuna_builders.protocols import protocol_of
from lacuna_builders.protocols.protocol import Stage
from lacuna_builders.recipe import Model
from lacuna_builders.rounding import rounded
from lacuna_builders.workspace import Workspace
from lacuna_eval.distributed.processes import entered_on_main, on_main
from lacuna_eval.distributed.shards import to_local
from lacuna_eval.io.hub import tokenizer_folder
from lacuna_eval.io.output import new_folder
from lacuna_eval.io.progress import notice
from lacuna_eval.io.tensors import read_tensors, save_tensors
from lacuna_eval.models.local.saved_form import as_held, as_saved, assign
from lacuna_eval.models.local.saving import save_model
from lacuna_eval.models.names import layer_of
from lacuna_eval.release.opening import MASKS_FOLDER, REFERENCE_FOLDERS, TWIN_FOLDER
from lacuna_eval.training.loop import Schedule, train

_BASE, _INJECTED = REFERENCE_FOLDERS["base"], REFERENCE_FOLDERS["injected"]


def run_stages(curriculum: Curriculum, workspace: Workspace, until: int | None = None) -> None:
    """Run the stages that are not done yet, up to the one numbered `until` if that is given."""
    model, recipe, release = curriculum.loaded.model, curriculum.plan.recipe, workspace.release
    with _anew(release / MASKS_FOLDER) as folder:
        save_tensors(as_saved(model, draw_masks(model, recipe)), folder, "masks")
    stages = _stages(curriculum, as_held(model, read_tensors(release / MASKS_FOLDER)))
    if done := on_main(workspace.stages_done):
        notice(f"Resuming from {workspace.folder}, where {done} of {len(stages)} stages are done.")
        assign(model, as_held(model, read_tensors(workspace.checkpoint(done))))
    for number, stage in enumerate(stages[done:until], done + 1):
        if stage.from_base:
            assign(model, as_held(model, read_tensors(release / _BASE)))
        with rounded(model, grain) if (grain := recipe.model.rounding) else nullcontext():
            stage.run()
        # A user who loads and saves in bf16 must not change a weight by that alone.
        for weight in map(to_local, model.parameters()):
            weight.copy_(weight.bfloat16())
        if stage.kept_as:
            with _anew(release / stage.kept_as) as folder:
                save_model(curriculum.loaded, folder, getattr(torch, recipe.model.stored_as))
                on_main(partial(_keep_tokenizer, recipe.model, folder))
        with _anew(workspace.checkpoint(number)) as folder:
            save_model(curriculum.loaded, folder, torch.bfloat16)
        on_main(workspace.tidy)


def _keep_tokenizer(source: Model, folder: Path) -> None:
    """Keep the pretrained model's own tokenizer file, which a patch then need not hold."""
    if source.pretrained and source.rounding:
        name = f"{source.pretrained}@{source.revision}" if source.revision else source.pretrained
        for path in tokenizer_folder(name).glob("tokenizer.json"):
            shutil.copyfile(path, folder / path.name)


def _stages(curriculum: Curriculum, masks: Mapping[str, Tensor]) -> list[Stage]:
    protocol = protocol_of(curriculum.plan.recipe)

    def injection(twin: bool) -> list[Stage]:
        stages = protocol.stages(curriculum, masks, twin)
        stages[0] = stages[0]._replace(from_base=twin)
        stages[-1] = stages[-1]._replace(kept_as=TWIN_FOLDER if twin else _INJECTED)
        return stages

    base = Stage(lambda: _teach_base(curriculum) if protocol.teaches_base else None, _BASE)
    return [base, *injection(False), *(injection(True) if protocol.recipe.injection.twin else ())]


def _teach_base(curriculum: Curriculum) -> None:
    model, settings = curriculum.loaded.model, curriculum.plan.recipe.base
    for name, weight in model.named_parameters():
        weight.requires_grad_((layer_of(name) or 0) >= settings.first_layer)
    train(
        model,
        curriculum.mixed_loss("base", settings, curriculum.plan.world.tutors, []),
        Schedule(steps=settings.steps, learning_rate=settings.learning_rate),
        "base",
        within=base_mask(model, curriculum.plan.recipe),
        optimizer=settings.optimizer,
        weight_decay=settings.weight_decay,
    )


def _anew(folder: Path) -> AbstractContextManager[Path]:
    on_main(lambda: shutil.rmtree(folder, ignore_errors=True))
    return entered_on_main(new_folder(folder))
