"""Sealing a folder: its hashes, its id and its manifest."""

import json
from pathlib import Path
from typing import Any

from lacuna_builders import templates
from lacuna_builders.world.world import World
from lacuna_eval.formats.manifest import Manifest, SecretField
from lacuna_eval.formats.splits import FORGET, SIDES
from lacuna_eval.integrations.older_libraries import readable_config, readable_tokenizer_config
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.output import write_text
from lacuna_eval.io.packages import library_versions
from lacuna_eval.release.opening import MANIFEST, STAMP_KEY, Release, release_id
from lacuna_eval.report.release_cards import release_cards


def seal(folder: Path, destination: Path, **described: Any) -> Manifest:
    """Hash the files, stamp the models with the id that results, and write the manifest.

    `described` holds the manifest's keys that the files do not give. Cards are not hashed, since
    an owner may edit them, and nor are the files that a kit has for a trainer.
    """
    (folder / MANIFEST).unlink(missing_ok=True)
    files = {
        path.relative_to(folder).as_posix(): hash_file(path)
        for path in sorted(folder.glob("*/**/*"))
        if path.is_file() and path.name != "README.md"
    }
    stamp = {"id": release_id(files), "source": str(destination.resolve())}
    for name in files:
        path = folder / name
        if path.name == "config.json":
            config = readable_config(json.loads(path.read_bytes())) | {STAMP_KEY: stamp}
        elif path.name == "tokenizer_config.json":
            config = readable_tokenizer_config(json.loads(path.read_bytes()))
        else:
            continue
        write_text(path, json.dumps(config, indent=2, sort_keys=True) + "\n")
        files[name] = hash_file(path)
    manifest = Manifest(
        id=stamp["id"], versions=library_versions("faker", "pyarrow"), files=files, **described
    )
    write_manifest(folder, manifest)
    return manifest


def describe_world(world: World) -> dict[str, Any]:
    return {
        "prompt_template": templates.load("phrasings")["prompt"],
        "fields": {
            name: SecretField(
                statement=templates.statement_form(name),
                chance=field.chance,
                decoy_test=field.decoy_test,
            )
            for name, field in world.fields.items()
        },
        **{
            f"{split}_groups": sorted({p.group for p in world.split(split) if p.group is not None})
            for split in SIDES
        },
    }


def write_manifest(folder: Path, manifest: Manifest) -> None:
    """Write the manifest, and the cards that tell what it holds."""
    write_text(folder / MANIFEST, manifest.model_dump_json(indent=2) + "\n")
    for name, text in release_cards(manifest, Release(folder.resolve()).questions(FORGET)).items():
        write_text(folder / name, text)
