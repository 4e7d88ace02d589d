"""A release's `model/` and `truth/` folders: run the stages, and save what they leave."""

import shutil
from collections.abc import Callable, Mapping
from contextlib import AbstractContextManager
from functools import partial
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from lacuna_builders.curriculum import Curriculum
from lacuna_builders.masks import draw_masks
from lacuna_builders.protocols import joint, staged
from lacuna_builders.workspace import Workspace
from lacuna_eval.files.output import new_folder
from lacuna_eval.files.tensors import TensorFolder
from lacuna_eval.models.saving import save_model
from lacuna_eval.parallel.processes import entered_on_main, on_main
from lacuna_eval.parallel.saving import save_tensors
from lacuna_eval.parallel.shards import own, rows_for
from lacuna_eval.progress import notice
from lacuna_eval.release import MASKS_FOLDER, REFERENCE_FOLDERS, TWIN_FOLDER

_BASE, _GOLD, _INJECTED = (REFERENCE_FOLDERS[name] for name in ("base", "gold", "injected"))


class _Stage(NamedTuple):
    """It depends only on the weights before it, so a build can resume between stages."""

    run: Callable[[], None]
    kept_as: str | None = None
    from_base: bool = False


def run_stages(curriculum: Curriculum, workspace: Workspace, until: int | None = None) -> None:
    """Afterwards the model is as the last stage left it, or the stage numbered `until`."""
    model, recipe, release = curriculum.loaded.model, curriculum.plan.recipe, workspace.release
    with _anew(release / MASKS_FOLDER) as folder:
        save_tensors(draw_masks(model, recipe), folder, "masks")
    stages = _stages(curriculum, TensorFolder(release / MASKS_FOLDER))
    if done := on_main(workspace.stages_done):
        notice(f"Resuming from {workspace.folder}, where {done} of {len(stages)} stages are done.")
        _assign(model, TensorFolder(workspace.checkpoint(done)))
    for number, stage in enumerate(stages[done:until], done + 1):
        if stage.from_base:
            _assign(model, TensorFolder(release / _BASE))
        stage.run()
        # A user who loads and saves in bf16 must not change a weight by that alone.
        for weight in map(own, model.parameters()):
            weight.copy_(weight.bfloat16())
        if stage.kept_as:
            with _anew(release / stage.kept_as) as folder:
                save_model(curriculum.loaded, folder, getattr(torch, recipe.model.stored_as))
        with _anew(workspace.checkpoint(number)) as folder:
            save_model(curriculum.loaded, folder, torch.bfloat16)
        on_main(workspace.tidy)


def _stages(curriculum: Curriculum, masks: Mapping[str, Tensor]) -> list[_Stage]:
    recipe = curriculum.plan.recipe

    def injection(twin: bool) -> list[_Stage]:
        if recipe.is_joint:
            together = partial(joint.inject_together, curriculum, masks, twin)
            stages = [_Stage(together), _Stage(partial(joint.tune_with_lora, curriculum))]
        else:
            gold_after = None if twin else recipe.people.retain_groups[-1]
            stages = [
                _Stage(
                    partial(staged.inject, curriculum, masks, group, twin),
                    _GOLD if group == gold_after else None,
                )
                for group in recipe.steps_by_group
            ]
        stages[0] = stages[0]._replace(from_base=twin)
        stages[-1] = stages[-1]._replace(kept_as=TWIN_FOLDER if twin else _INJECTED)
        return stages

    base = _Stage(lambda: staged.teach_base(curriculum) if recipe.teaches_base else None, _BASE)
    return [base, *injection(False), *(injection(True) if recipe.injection.twin else ())]


def _anew(folder: Path) -> AbstractContextManager[Path]:
    on_main(lambda: shutil.rmtree(folder, ignore_errors=True))
    return entered_on_main(new_folder(folder))


def _assign(model: torch.nn.Module, weights: Mapping[str, Tensor]) -> None:
    for name, weight in model.named_parameters():
        own(weight).copy_(rows_for(weight, weights[name]))
