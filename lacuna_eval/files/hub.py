"""Checked downloads from the Hugging Face Hub."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import Literal

from lacuna_eval.errors import UnavailableError
from lacuna_eval.files.hashing import hash_file
from lacuna_eval.files.hub_errors import talking_to_hub
from lacuna_eval.files.hub_names import HubId, hub_id

Kind = Literal["model", "dataset"]

_SHA256 = re.compile(r"[0-9a-f]{64}")
MODEL_FILES = (
    "*.safetensors",
    "*config.json",
    "*.index.json",
    "*token*",
    "*.jinja",
    "unlearning.json",
    "vocab.*",
    "merges.txt",
)


def fetch(source: HubId, kind: Kind, name: str, sha256: str | None = None) -> Path:
    """One file, from the cache if it is there. A corrupt one is fetched once more."""
    from huggingface_hub import hf_hub_download

    for again in (False, True):
        with talking_to_hub(source, name):
            path = Path(
                hf_hub_download(
                    source.repo,
                    name,
                    repo_type=kind,
                    revision=source.revision,
                    force_download=again,
                )
            )
        if _is_intact(path, sha256):
            return path
    for each in {path.resolve(), path}:
        each.unlink()
    raise UnavailableError(
        f"{name} from {source} is corrupt: it failed its hash twice. Try again later."
    )


def _is_intact(path: Path, sha256: str | None) -> bool:
    """The cache names a large file by the SHA-256 that the Hub gave for it."""
    stored_as = path.readlink().name if path.is_symlink() else ""
    expected = sha256 or (stored_as if _SHA256.fullmatch(stored_as) else None)
    return expected is None or hash_file(path) == expected


def snapshot(
    name: str | Path | HubId, kind: Kind, wanted: Sequence[str], unwanted: Sequence[str] = ()
) -> Path:
    """A local folder as it is, or else these files of a repository."""
    if not (source := name if isinstance(name, HubId) else hub_id(name)):
        return Path(str(name)).expanduser()
    from huggingface_hub import snapshot_download

    with talking_to_hub(source):
        folder = Path(
            snapshot_download(
                source.repo,
                repo_type=kind,
                revision=source.revision,
                allow_patterns=list(wanted),
                ignore_patterns=list(unwanted),
            )
        )
    for path in list(folder.rglob("*")):
        if path.is_file() and not _is_intact(path, None):
            fetch(HubId(source.repo, folder.name), kind, path.relative_to(folder).as_posix())
    return folder


def model_folder(name: str | Path | HubId, with_code: bool = False) -> Path:
    return snapshot(name, "model", [*MODEL_FILES, *["*.py"] * with_code], unwanted=["*/*"])


def source_of(folder: Path) -> HubId | None:
    """The repository and commit of a model that `model_folder` fetched."""
    kind, _, repo = folder.parent.parent.name.partition("--")
    is_snapshot = kind == "models" and folder.parent.name == "snapshots"
    return HubId(repo.replace("--", "/"), folder.name) if is_snapshot else None
