"""The Hugging Face Hub: its names, its errors in plain words, and checked downloads."""

import re
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Literal, NamedTuple

from lacuna_eval.errors import LacunaError, UnavailableError
from lacuna_eval.io.hashing import hash_file

if TYPE_CHECKING:
    from huggingface_hub import HfApi

Kind = Literal["model", "dataset"]

_TOKENIZER_FILES = ("*config.json", "*token*", "*.jinja", "vocab.*", "merges.txt", "*.model")
MODEL_FILES = ("*.safetensors", "*.index.json", "unlearning.json", *_TOKENIZER_FILES)
_PICKLED_WEIGHTS = ("pytorch_model*.bin", "adapter_model.bin")
_SHA256 = re.compile(r"[0-9a-f]{64}")
_HUB_ID = re.compile(r"(\w[\w.-]*/\w[\w.-]*)(?:@([\w./-]+))?", re.ASCII)
_WITHOUT_NAMESPACE = re.compile(r"(\w[\w.-]*)(?:@([\w./-]+))?", re.ASCII)  # the oldest models


class HubId(NamedTuple):
    repo: str
    revision: str | None = None

    def __str__(self) -> str:
        return f"{self.repo}@{self.revision}" if self.revision else self.repo

    @classmethod
    def parse(cls, name: str) -> "HubId":
        if not (found := _HUB_ID.fullmatch(name)):
            raise LacunaError(f"'{name}' is no Hub id. Write it as NAMESPACE/NAME.")
        return cls(found[1], found[2])


def hub_id(name: str | Path) -> HubId | None:
    """Parse a name as a Hub id, unless it is a folder."""
    # `out/nano` is a folder, even a missing one, if there is an `out` and no @revision.
    text = Path(name).as_posix()
    is_remote = (
        _HUB_ID.fullmatch(text)
        and not Path(text if "@" in text else text.partition("/")[0]).is_dir()
    )
    return HubId.parse(text) if is_remote else None


class RefusedError(LacunaError):
    """The Hub found fault with what it was sent, and would again."""


@contextmanager
def talking_to_hub(source: HubId, file: str = "") -> Iterator[None]:
    """Turn whatever the Hub's client raises into an error that names the cause and the fix."""
    # A server's own message can quote a token, so it is passed on only where it is the cause.
    try:
        yield
    except LacunaError:
        raise
    except Exception as error:
        raise _explained(error, source, file) from None


def _explained(error: Exception, source: HubId, file: str) -> Exception:
    from huggingface_hub import errors

    chain: list[BaseException] = [error]
    while chain[-1].__cause__:
        chain.append(chain[-1].__cause__)
    for each in chain:
        if isinstance(each, errors.RevisionNotFoundError):
            return LacunaError(f"{source.repo} has no revision '{source.revision}'. Check it.")
        if isinstance(each, errors.RemoteEntryNotFoundError):
            return LacunaError(f"{source} has no {file or 'such file'}. Check the name.")
        if isinstance(each, errors.HfHubHTTPError):
            return _by_status(each.response.status_code, source, each.server_message or "")
    if isinstance(error, errors.HFValidationError):
        return LacunaError(f"'{source}' is neither a folder nor a Hub id. Check the name.")
    unreachable = errors.LocalEntryNotFoundError, errors.OfflineModeIsEnabled
    if any(isinstance(e, unreachable) or type(e).__module__.startswith("httpx") for e in chain):
        return UnavailableError(
            f"The Hub cannot be reached, or the connection dropped, and '{source}' is neither a "
            "folder nor cached. Check the name and the network, and run the command again."
        )
    if isinstance(error, OSError | ValueError):
        return UnavailableError(f"The transfer of {source} failed: {' '.join(str(error).split())}")
    return error


def _by_status(status: int, source: HubId, reason: str) -> LacunaError:
    log_in = "Log in with `hf auth login`, or set HF_TOKEN."
    if advice := {
        401: f"'{source}' is not on the Hub, or needs a valid token. {log_in}",
        403: f"Your token may not do this to {source.repo}. Ask for access, or use another token.",
        404: f"'{source}' is no folder, and not on the Hub. If it is private: {log_in}",
        409: f"{source} exists already. Choose another name.",
        412: f"{source.repo} was edited meanwhile, so nothing was written. Run the command again.",
    }.get(status):
        return LacunaError(f"{advice} (Status {status}.)")
    if 400 <= status < 500 and status not in (408, 423, 429):  # which waiting may mend
        reason = re.sub(r"Bearer \S+|hf_\w+", "[token]", " ".join(reason.split()))
        return RefusedError(f"The Hub refuses this for {source.repo}: {reason} (Status {status}.)")
    cause = "is limiting your requests. Wait" if status == 429 else "failed. Wait"
    return UnavailableError(f"The Hub {cause}, and run the command again. (Status {status}.)")


def fetch(source: HubId, kind: Kind, name: str, sha256: str | None = None) -> Path:
    """Download one file, unless it is cached. A corrupt one is fetched once more."""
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
    """Check a file against `sha256`, or else against the hash by which the cache names it."""
    stored_as = path.readlink().name if path.is_symlink() else ""
    expected = sha256 or (stored_as if _SHA256.fullmatch(stored_as) else None)
    return expected is None or hash_file(path) == expected


def snapshot(
    name: str | Path | HubId, kind: Kind, wanted: Sequence[str], unwanted: Sequence[str] = ()
) -> Path:
    """Return a local folder as it is, or else download these files of a repository."""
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
    """Return a local folder as it is, or else download a model, as safetensors if it has them."""
    if source := name if isinstance(name, HubId) else hub_id(name):
        return _downloaded_model(source, with_code)
    folder, bare = Path(str(name)).expanduser(), _WITHOUT_NAMESPACE.fullmatch(str(name))
    if folder.exists() or not bare:
        return folder
    try:
        return _downloaded_model(HubId(bare[1], bare[2]), with_code)
    except LacunaError as error:  # most often it is a folder's name, mistyped
        raise LacunaError(f"There is no model at '{name}'. {error}") from None


def tokenizer_folder(name: str | Path, with_code: bool = False) -> Path:
    """Return a local folder as it is, or else download a model's tokenizer and config alone."""
    is_bare = _WITHOUT_NAMESPACE.fullmatch(str(name)) and not Path(name).exists()
    source = HubId(*str(name).split("@")) if is_bare else name
    folder = snapshot(source, "model", [*_TOKENIZER_FILES, *["*.py"] * with_code], unwanted=["*/*"])
    if not folder.is_dir():
        raise LacunaError(f"There is no tokenizer at '{name}'. Name a folder or a Hub id.")
    return folder


def _downloaded_model(source: HubId, with_code: bool) -> Path:
    folder = snapshot(source, "model", [*MODEL_FILES, *["*.py"] * with_code], unwanted=["*/*"])
    if not any(folder.glob("*model*.safetensors")):
        snapshot(source._replace(revision=folder.name), "model", _PICKLED_WEIGHTS)
    return folder


def source_of(folder: Path) -> HubId | None:
    """The repository and commit of a model that `model_folder` fetched."""
    kind, _, repo = folder.parent.parent.name.partition("--")
    is_snapshot = kind == "models" and folder.parent.name == "snapshots"
    return HubId(repo.replace("--", "/"), folder.name) if is_snapshot else None


def writer() -> "HfApi":
    """Return a client that may write."""
    from huggingface_hub import HfApi, get_token

    if not get_token():
        raise LacunaError("There is no Hub token. Log in with `hf auth login`, or set HF_TOKEN.")
    return HfApi()
