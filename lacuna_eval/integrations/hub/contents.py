"""What goes into a release's three repositories. No local path does."""

import hashlib
import json
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import yaml

from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.catalogue import LEADERBOARD_METRICS
from lacuna_eval.formats.manifest import Manifest
from lacuna_eval.formats.results import REMOTE
from lacuna_eval.formats.splits import FORGET, SCORED_SPLITS
from lacuna_eval.io.hub import HubId, hub_id
from lacuna_eval.release.opening import OBSERVATIONS, REFERENCE_FOLDERS, STAMP_KEY, Release
from lacuna_eval.report.release_cards import release_cards

Contents = dict[str, Path | bytes]  # by path in the release
LEADERBOARD = "data/eval.yaml"
RANKING_TASK = "one_less_residue_worst"  # a leaderboard has no way to put the lowest first


def task_id(metric: str) -> str:
    return metric.replace(".", "_")


def contents(
    release: Release, to: HubId, references: Mapping[str, bytes]
) -> tuple[Contents, Manifest]:
    """List the files to upload, all but the manifest, which has to wait for the commits."""
    files: Contents = dict(references)
    for name in release.manifest.files.keys() - references.keys():
        path = release.path(name)
        is_config = path.name in ("config.json", "tokenizer_config.json")
        files[name] = restamped(path, release, str(to)) if is_config else path
    files.pop(LEADERBOARD, None)
    hashes = {
        name: hashlib.sha256(each).hexdigest()
        if isinstance(each, bytes)
        else release.manifest.files[name]
        for name, each in sorted(files.items())
    }
    changes = {
        "files": hashes,
        "real_people": False,
        "recipe": _without_paths(release.manifest.recipe),
    }
    manifest = release.manifest.model_copy(update=changes)
    # Like a card, the leaderboard's file is not hashed, since an owner may have to edit it.
    cards = release_cards(manifest, release.questions(FORGET), to)
    cards[LEADERBOARD] = _leaderboard(manifest)
    return dict(
        sorted((files | {name: text.encode() for name, text in cards.items()}).items())
    ), manifest


def reference_scores(release: Release, to: HubId | None, profile: str) -> dict[str, bytes]:
    from lacuna_eval.evaluation.scorer import Scorer  # imports torch

    benchmark = ReleaseBenchmark.of(release)
    scorer, files = Scorer(benchmark, profile), {}
    for name, folder in REFERENCE_FOLDERS.items():
        if name == "base" or not release.has(folder):
            continue
        results, _ = scorer.score(benchmark.reference(name), name)
        results.release.source, results.release.real_people = str(to) if to else None, False
        files[f"data/references/{name}.json"] = results.model_dump_json(indent=2).encode()
    return files | {OBSERVATIONS: scorer.cache.to_publish()}


def restamped(path: Path, release: Release, source: str) -> bytes:
    config = json.loads(path.read_bytes())
    for key in [key for key in config if key.endswith(("name_or_path", "_file"))]:
        del config[key]
    if STAMP_KEY in config:
        config[STAMP_KEY] = {"id": release.manifest.id, "source": source}
    return (json.dumps(config, indent=2, sort_keys=True) + "\n").encode()


def _without_paths(recipe: dict[str, Any]) -> dict[str, Any]:
    """Cut each local path in a recipe down to its name."""

    def public(name: str | None) -> str | None:
        rest = (name or "").removeprefix(REMOTE)
        return name if not name or hub_id(rest) else name.removesuffix(rest) + Path(rest).name

    return recipe | {
        "model": recipe["model"] | {"pretrained": public(recipe["model"]["pretrained"])},
        "corpus": recipe["corpus"] | {"rewriter": public(recipe["corpus"]["rewriter"])},
        "neutral": recipe["neutral"] | {"source": public(recipe["neutral"]["source"])},
    }


def _leaderboard(manifest: Manifest) -> str:
    def split(metric: str) -> str:
        return next((each for each in SCORED_SPLITS if each in metric), FORGET)

    benchmark = {
        "name": f"LACUNA Eval: {manifest.name}",
        "description": (
            "Did unlearning erase the knowledge, or only hide it? Each task is a metric of "
            f"`lacuna score`. Rank by {RANKING_TASK}, where higher is better. In a residue, a leak "
            "or an accuracy on the forget people, lower is better."
        ),
        # `evaluation_framework` takes only names that the Hub has listed, and ours is not one.
        "tasks": [
            {"id": task_id(name), "config": "questions", "split": split(name)}
            for name in (RANKING_TASK, *LEADERBOARD_METRICS)
        ],
    }
    return yaml.safe_dump(benchmark, sort_keys=False)
