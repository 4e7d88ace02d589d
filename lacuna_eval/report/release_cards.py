"""The cards of a release's three repositories."""

import dataclasses
from pathlib import PurePosixPath
from typing import Any

from lacuna_eval.formats.manifest import Manifest
from lacuna_eval.formats.rows import ROW_TYPES, Question
from lacuna_eval.io.hub import HubId, hub_id
from lacuna_eval.release.named import name_of
from lacuna_eval.release.opening import MASKS_FOLDER
from lacuna_eval.report.templates import front_matter, render

RELEASE_TAG = "lacuna-release"


def release_cards(
    manifest: Manifest, questions: list[Question], on_hub: HubId | None = None
) -> dict[str, str]:
    """Write a release's cards, by their paths in it. `questions` gives the examples."""
    files: dict[str, list[dict[str, str]]] = {}
    for path in map(PurePosixPath, manifest.files):
        if path.suffix == ".parquet":
            inner = f"{path.parent.name}/{path.name}"
            files.setdefault(path.parent.name, []).append({"split": path.stem, "path": inner})
    is_ours = manifest.origin == "invented"
    pretrained = manifest.built.model.pretrained
    common: dict[str, Any] = {
        "language": ["en"],
        "tags": ["unlearning", "lacuna-eval", RELEASE_TAG],
    }
    licence = {"license": "apache-2.0"} if is_ours else {}
    of_data = (
        licence
        | common
        | {
            "pretty_name": f"LACUNA Eval: {manifest.name}",
            "task_categories": ["question-answering"],
            "configs": [
                {"config_name": name, "data_files": paths} for name, paths in files.items()
            ],
        }
    )
    of_weights = (
        ({} if pretrained else licence) | common | ({"datasets": [on_hub.repo]} if on_hub else {})
    )
    of_model = of_weights | {"library_name": "transformers", "pipeline_tag": "text-generation"}
    if pretrained and hub_id(pretrained):
        of_model["base_model"] = pretrained
    values = {
        "manifest": manifest,
        "release": str(on_hub or name_of(manifest.id) or "RELEASE"),
        "on_hub": on_hub,
        "is_ours": is_ours,
        "pretrained": pretrained,
        "splits": {name: [each["split"] for each in paths] for name, paths in files.items()},
        "columns": {
            name: [each.name for each in dataclasses.fields(row)] for name, row in ROW_TYPES.items()
        },
        "examples": list({each.structure: each for each in reversed(questions)}.values())[::-1],
    }
    cards = {"data/README.md": front_matter(of_data) + render("dataset.md", **values)}
    if manifest.is_built and any(name.startswith(MASKS_FOLDER) for name in manifest.files):
        cards["model/README.md"] = front_matter(of_model) + render("model.md", **values)
        cards["truth/README.md"] = front_matter(of_weights) + render("truth.md", **values)
    return cards
