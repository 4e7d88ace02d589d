"""Unlearn a release in two ways, and print both models beside gold.

Usage: python scripts/demo.py [NAME]. A recipe is built first. What an earlier run made is reused.
"""

import io
import os
import sys
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path

import torch

from lacuna_builders.build import build
from lacuna_builders.plan import make_plan
from lacuna_builders.recipe import Recipe, load_recipe
from lacuna_cli.common import BAD_INPUT, FAILED
from lacuna_eval import LacunaError, score
from lacuna_eval.formats.results import RESULTS, Results, read_results
from lacuna_eval.formats.rows import STRUCTURES
from lacuna_eval.named_releases import NAMED
from lacuna_eval.progress import notice
from lacuna_eval.release import MANIFEST, REFERENCE_FOLDERS, Release
from lacuna_eval.report.table import print_certificate, print_side_by_side
from lacuna_eval.truth import Truth
from lacuna_eval.unlearn.methods import ORACLE
from lacuna_eval.unlearn.run import unlearn

# On nano-1, half of the usual steps are enough. These were chosen on its validation questions.
QUICKLY = {
    "graddiff": ("steps=100", "learning_rate=0.001", "retain_weight=10"),
    ORACLE: ("steps=100", "retain_weight=5"),
}
SHOWN = [
    *(f"accuracy.forget.{structure}" for structure in STRUCTURES),
    "people_leaked",
    "residue.direct",
    "residue.relearned",
    "residue.graft",
    "recovery.graft",
    "localization.auc_forget",
    "localization.auc_selectivity",
    "accuracy.retain.sh",
    "utility.reasoning",
    "utility.perplexity",
]


def built(recipe: Recipe) -> Release:
    folder = Path("out", recipe.name)
    if (folder / MANIFEST).is_file():
        notice(f"Reusing the release in {folder}.")
    else:
        build(make_plan(recipe), folder)
    release = Release(folder)
    if Recipe.model_validate(release.manifest.recipe) != recipe:
        raise LacunaError(f"{folder} was built from another recipe. Move it away to build anew.")
    return release


def scored(name: str, source: str, runs: Path) -> Results:
    """`name` is a method, or gold. Two processes do this at once, each on half of the cores."""
    torch.set_num_threads(max(1, (os.cpu_count() or 1) // 2))
    release, model, folder = Release(source), runs / "models" / name, runs / "scores" / name
    if name == "gold":
        model = release.path(REFERENCE_FOLDERS["gold"])
    elif not model.is_dir():
        masks = Truth(release).forget_masks() if name == ORACLE else None
        overrides = QUICKLY[name] if source in NAMED else ()
        unlearn(name, release, model, overrides, seed=0, forget_masks=masks)
    if not (folder / RESULTS).is_file():
        score(model, release=source, out=folder, label=name)
    results = read_results(folder)
    print(f"verdict on {name}: {results.verdict.knowledge}, utility {results.verdict.utility}")
    sys.stdout.flush()
    return results


def _without_progress_bars() -> None:
    sys.stderr = io.StringIO()


def main(name: str) -> int:
    release = Release(name) if name in NAMED else built(load_recipe(name))
    if release.manifest.certificate and not release.certified:
        print_certificate(release.manifest.certificate)
        return FAILED

    # The id in the name keeps a rebuilt release from meeting an earlier one's results.
    runs = Path("out", f"{release.manifest.name}-{release.manifest.id[:8]}")
    with ProcessPoolExecutor(1, get_context("spawn"), _without_progress_bars) as other:
        gold, oracle = (other.submit(scored, n, release.source, runs) for n in ("gold", ORACLE))
        results = [scored("graddiff", release.source, runs), oracle.result(), gold.result()]

    print(f"\nrelease {release.manifest.id} ({release.manifest.name}): certificate passed\n")
    print_side_by_side(results, SHOWN)
    print(f"\nresults: {runs / 'scores'}/{{graddiff,oracle,gold}}/results.json")
    print(f"report: {runs / 'scores/graddiff/report.html'}")
    return 0


if __name__ == "__main__":
    try:
        sys.exit(main(sys.argv[1] if len(sys.argv) > 1 else "nano-1"))
    except LacunaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(BAD_INPUT)
