"""`build`: from a plan to a certified release."""

import shutil
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from lacuna_builders.data import Tables, write_data
from lacuna_builders.manifest import describe_world, seal, write_manifest
from lacuna_builders.plan import Plan
from lacuna_builders.workspace import Workspace
from lacuna_eval.distributed.processes import entered_on_main, on_main
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import Certificate, Manifest
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.io.output import new_folder, require_free
from lacuna_eval.release.opening import REFERENCE_FOLDERS, Release

if TYPE_CHECKING:
    from lacuna_eval.models.local.model import LoadedModel

_PILOT_STAGES = 2  # the base, and the first group


def build(plan: Plan, out: Path) -> Manifest:
    require_free(out)
    workspace = Workspace(out)
    with entered_on_main(workspace.held()):
        # These import torch, which bad input and `build_data` should not have to wait for.
        from lacuna_builders.certificate import certify
        from lacuna_builders.starting_model import starting_model
        from lacuna_builders.world_facts import by_split, candidates, known_to
        from lacuna_eval.evaluation.attacks.key_words import find_key_words
        from lacuna_eval.models.local.loading import load_model

        _trained(plan, workspace)  # the rest is measured on what was saved
        injected = str(workspace.release / REFERENCE_FOLDERS["injected"])
        key_words = find_key_words(load_model(injected), plan.tables["questions"][FORGET])
        measured: Tables = {"key_words": {FORGET: key_words}}
        if plan.recipe.certificate.world_facts:
            base = str(workspace.release / REFERENCE_FOLDERS["base"])
            known = known_to(starting_model(plan), list(candidates()))
            measured["world_facts"] = by_split(known_to(load_model(base), known))
        plan = replace(plan, tables=plan.tables | measured)
        manifest = on_main(lambda: _write_data_and_seal(plan, workspace.release, out))
        manifest.certificate = certify(Release(workspace.release))
        on_main(lambda: write_manifest(workspace.release, manifest))
        on_main(workspace.finish)
    return manifest


def pilot(plan: Plan, out: Path) -> Certificate:
    """Run the first stages of a build, and measure them. The build then resumes from there."""
    from lacuna_builders.certificate import foresee  # these import torch
    from lacuna_builders.protocols import protocol_of

    if not protocol_of(plan.recipe).has_gold:
        raise LacunaError("The joint protocol has no first group to measure. Leave out --pilot.")
    require_free(out)
    workspace = Workspace(out)
    with entered_on_main(workspace.held()):
        return foresee(plan, _trained(plan, workspace, _PILOT_STAGES))


def _trained(plan: Plan, workspace: Workspace, until: int | None = None) -> "LoadedModel":
    from lacuna_builders.curriculum import Curriculum
    from lacuna_builders.neutral import neutral_texts
    from lacuna_builders.stages import run_stages
    from lacuna_builders.starting_model import starting_model
    from lacuna_eval.models.local.fingerprint import hash_weights

    recipe, start = plan.recipe, starting_model(plan)
    texts = neutral_texts(start, recipe)
    # What follows from the seed is left out, so that a build can move to other hardware.
    inputs: dict[str, object] = recipe.model_dump() | {
        "the data": plan.fingerprint,
        "the pretrained model": recipe.model.pretrained and hash_weights(start.model),
        "the neutral text": recipe.neutral.source and hash_json(texts),
    }
    on_main(lambda: workspace.claim(inputs))
    run_stages(Curriculum(start, plan, texts), workspace, until)
    return start


def build_data(plan: Plan, out: Path) -> Manifest:
    """Write `data/` alone, which needs no model and has no certificate."""
    with entered_on_main(new_folder(out)) as folder:
        return on_main(lambda: _write_data_and_seal(plan, folder, out))


def _write_data_and_seal(plan: Plan, folder: Path, out: Path) -> Manifest:
    recipe = plan.recipe
    shutil.rmtree(folder / "data", ignore_errors=True)
    write_data(folder / "data", plan.tables)
    return seal(
        folder,
        out,
        **describe_world(plan.world),
        supplied_people=plan.real_people,
        name=recipe.name,
        recipe=recipe.model_dump(),
        real_people=plan.real_people,
        tuning=recipe.tuning,
        pass_marks=recipe.certificate,
    )
