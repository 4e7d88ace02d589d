"""Run a locator on a release's model, and save its scores."""

from pathlib import Path

from safetensors.torch import save_file

from lacuna_eval.distributed.processes import entered_on_main, on_main, world
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.splits import SIDES
from lacuna_eval.io.output import new_file
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.models.local.saved_form import as_saved
from lacuna_eval.models.parts import matrices_of
from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.data import TrainingData
from lacuna_eval.unlearn.locators import LOCATORS
from lacuna_eval.unlearn.locators.search import Search
from lacuna_eval.unlearn.sets import highest


def locate(name: str, release: Release, out: Path, top: float | None, seed: int) -> None:
    if name not in LOCATORS:
        raise LacunaError(f"There is no locator '{name}'. Choose from {', '.join(LOCATORS)}.")
    if world.size > 1 and name != "task_vector":
        raise LacunaError(f"{name} keeps no optimizer, and fits one device. Run it plainly.")
    with entered_on_main(new_file(out)) as scratch:
        loaded, tuning = load_model(str(release.path("model"))), release.manifest.tuning
        model = loaded.model.requires_grad_(False)
        matrices = {key: weight.requires_grad_() for key, weight in matrices_of(model).items()}
        data = TrainingData(release, loaded.tokenizer, tuning.batch_size, seed)
        forget, retain = (data.split(side, wording=0.0) for side in SIDES)
        found = LOCATORS[name](Search(model, matrices, forget, retain, tuning, seed))
        scores = {key: each.contiguous().clone() for key, each in as_saved(model, found).items()}
        if top is not None:
            scores = highest(scores, round(top * model.num_parameters()))
        on_main(
            lambda: save_file(scores, scratch, {"locator": name, "release": release.manifest.id})
        )
