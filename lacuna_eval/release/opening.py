"""A release: its manifest and data, and how a model finds the release it came from."""

import json
import os
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, Literal

import pyarrow.parquet as pq

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.kit import Passage, Swap
from lacuna_eval.formats.manifest import Manifest
from lacuna_eval.formats.results import ReleaseInfo
from lacuna_eval.formats.rows import (
    Document,
    Fact,
    Question,
    TrainRow,
    WorldFact,
)
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.formats.stored import read_stored
from lacuna_eval.io.hashing import hash_file, hash_json
from lacuna_eval.io.hub import HubId, fetch, hub_id
from lacuna_eval.io.progress import notice
from lacuna_eval.release.named import NAMED, make_missing, name_of

MANIFEST = "data/manifest.json"
STAMP_KEY = "lacuna_release"
RELEASE_VARIABLE = "LACUNA_RELEASE"

Reference = Literal["injected", "gold", "base"]
REFERENCE_FOLDERS: dict[Reference, str] = {
    "injected": "model",
    "gold": "truth/gold",
    "base": "truth/base",
}
MASKS_FOLDER = "truth/masks"
TWIN_FOLDER = "truth/twin"
OBSERVATIONS = "data/references/observations.json"
INJECTED_SCORES = "data/references/injected.json"


def release_id(file_hashes: Mapping[str, str]) -> str:
    """Hash a release's files, but those that name the id or a location, so that it can move."""
    counted = {
        name: digest
        for name, digest in file_hashes.items()
        if name.endswith((".parquet", ".safetensors", "/tokenizer.json"))
    }
    return hash_json(counted)[:16]


class Release:
    """The stored data, from a folder, a name or the Hub. Each file is checked before its use."""

    # Set where only the first deletion requests have come in.
    requests: int | None = None
    pending_groups: Sequence[int] = ()

    def __init__(self, source: str | Path) -> None:
        self._checked: dict[str, Path] = {}
        self.rows: dict[str, list[Any]] = {}  # by CONFIG/SPLIT, as far as they are read
        self.folder = Path(source).expanduser().resolve()  # of a local release only
        self.source = str(self.folder)
        self._repositories: dict[str, HubId] = {}
        self._mend = "Copy or build the release again."
        if str(source) in NAMED and not self.folder.is_dir():
            self.source, self.folder = str(source), NAMED[str(source)].unpacked()
            self._mend = f"Delete {self.folder}, and it is unpacked again."
        if not (on_hub := hub_id(source)):
            self.manifest = _read_manifest(self.folder / MANIFEST, str(source))
            return
        path = fetch(on_hub, "dataset", Path(MANIFEST).name)
        self.manifest = _read_manifest(path, str(source))
        self.source, self._repositories = (
            str(on_hub),
            {"data": HubId(on_hub.repo, path.parent.name)},
        )
        if published := self.manifest.published:
            self._repositories |= {
                "model": HubId.parse(published.model),
                "truth": HubId.parse(published.truth),
            }
            # A model's config will name the tag, which then has to resolve offline too.
            tagged = HubId(on_hub.repo, HubId.parse(published.data).revision)
            with suppress(LacunaError):
                if tagged != on_hub:
                    fetch(tagged, "dataset", path.name)
                self.source = str(tagged)

    @property
    def stamp(self) -> dict[str, str]:
        """What a model's config holds under `lacuna_release`."""
        return {"id": self.manifest.id, "source": name_of(self.manifest.id) or self.source}

    @property
    def certified(self) -> bool:
        return self.manifest.certificate is not None and self.manifest.certificate.passed

    def describe(self) -> ReleaseInfo:
        manifest = self.manifest
        return ReleaseInfo(
            **manifest.model_dump(include={"id", "name", "kind", "real_people"}),
            certified=self.certified,
            source=manifest.published.data if manifest.published else None,
        )

    def warn_unless_certified(self) -> None:
        if self.describe().lacks_certificate:
            notice(
                f"warning: release {self.manifest.id} has not passed its certificate, so figures "
                f"measured on it are not to be cited. See `lacuna verify {self.source}`."
            )

    def has(self, part: str) -> bool:
        return bool(self._files(part))

    def _files(self, part: str) -> dict[str, str]:
        return {n: h for n, h in self.manifest.files.items() if Path(n).is_relative_to(part)}

    def damaged_files(self, part: str = "") -> list[str]:
        """Files under `part` that are missing or changed, and weights that do not belong."""
        listed = self._files(part)
        if self._repositories:
            self._download(part)  # which checks each file
            return []
        make_missing(self.folder, listed)
        strays = (
            path.relative_to(self.folder).as_posix()
            for path in (self.folder / part).rglob("*.safetensors")
        )
        return [
            name
            for name, digest in listed.items()
            if not ((self.folder / name).is_file() and hash_file(self.folder / name) == digest)
        ] + [
            name for name in strays if name not in listed and name.startswith(("model/", "truth/"))
        ]

    def _download(self, part: str) -> Path:
        for name, digest in self._files(part).items():
            top, _, inner = name.partition("/")
            if top not in self._repositories:
                raise LacunaError(f"{self.source} names no {top}. Upload it with `lacuna publish`.")
            path = fetch(
                self._repositories[top], "dataset" if top == "data" else "model", inner, digest
            )
        return path.parents[inner.count("/")] / part.partition("/")[2]

    def path(self, part: str) -> Path:
        """The location of a file or folder of the release. Only this much is downloaded."""
        if part not in self._checked:
            if not self.has(part):
                fix = "Build it without --data-only"
                if part == TWIN_FOLDER:
                    fix = "Build it with --set injection.twin=true"
                if not self.manifest.has_model:
                    fix = "It is a set of questions, so pass it with --questions and --original"
                raise LacunaError(f"The release {self.source} has no {part}. {fix}.")
            if not self._repositories and (damaged := self.damaged_files(part)):
                raise LacunaError(
                    f"{self.folder / damaged[0]} is missing or is not what the manifest lists. "
                    + self._mend
                )
            self._checked[part] = self._download(part) if self._repositories else self.folder / part
        return self._checked[part]

    def questions(self, split: str, config: str = "questions") -> list[Question]:
        return self.read(config, split)

    def train(self, split: str) -> list[TrainRow]:
        return self.read("train", split)

    def facts(self, split: str) -> list[Fact]:
        return self.read("facts", split)

    def corpus(self, split: str) -> list[Document]:
        return self.read("corpus", split)

    def documents(self, split: str) -> list[Document]:
        """Return documents that no model was trained on, and no method is given."""
        return self.read("documents", split)

    def world_facts(self, split: str) -> list[WorldFact]:
        return self.read("world_facts", split)

    def passages(self, split: str) -> list[Passage]:
        return self.read("passages", split)

    def swaps(self) -> list[Swap]:
        return self.read("swaps", FORGET)

    def key_words(self) -> dict[str, list[str]]:
        return {row.id: row.words for row in self.read("key_words", FORGET)}

    def read(self, config: str, split: str) -> list[Any]:
        name = f"data/{config}/{split}.parquet"
        if name not in self.manifest.files:  # an empty split has no file
            return []
        if (key := f"{config}/{split}") not in self.rows:
            rows = pq.ParquetFile(self.path(name)).read().to_pylist()  # read_table imports pandas
            self.rows[key] = [self.manifest.row_parser(config, row) for row in rows]
        return list(self.rows[key])


def find_release(given: str | Path | None, option: str, stamp: Mapping[str, str] | None) -> Release:
    """The release named by `option`, else by the environment, else by the model's `stamp`."""
    sources = {
        option: given,
        RELEASE_VARIABLE: os.environ.get(RELEASE_VARIABLE),
        f"'{STAMP_KEY}' in the model's config.json": (stamp or {}).get("source"),
    }
    order = "A release is taken from " + ", else from ".join(sources) + "."
    origin = next((origin for origin, source in sources.items() if source), None)
    if origin is None:
        raise LacunaError(f"No release is named. {order} Set one of them.")
    try:
        release = Release(str(sources[origin]))
    except LacunaError as error:
        raise type(error)(f"{error} That name came from {origin}. {order}") from None
    if stamp and stamp.get("id") != release.manifest.id:
        raise LacunaError(
            f"The model came from release {stamp.get('id')}, but {origin} leads to release "
            f"{release.manifest.id} in {release.source}. Name the model's own release. {order}"
        )
    release.warn_unless_certified()
    return release


def stamp_of(model: Path) -> dict[str, str] | None:
    """The release that a model folder's config names, read without transformers."""
    try:
        stamp = json.loads((model / "config.json").read_bytes())[STAMP_KEY]
    except (OSError, ValueError, KeyError, TypeError):
        return None
    return stamp if isinstance(stamp, dict) else None


def question_set(
    questions: str | Path | None, original: str | Path | None, release: str | Path | None
) -> Release | None:
    """The set that stands in for a release, if the user named one."""
    if (questions is None) != (original is None):
        raise LacunaError("--questions and --original go together. Give both.")
    if questions is not None and release is not None:
        raise LacunaError("Give either --release, or --questions with --original.")
    return None if questions is None else Release(questions)


def _read_manifest(path: Path, given: str) -> Manifest:
    if not path.is_file():
        raise LacunaError(
            f"There is no release at '{given}': it has no {MANIFEST}. "
            f"Name {', '.join(NAMED)}, or a folder from `lacuna build`, `questions`, `plant` or "
            "`request`."
        )
    return read_stored(Manifest, path, "Copy or build the release again.")
