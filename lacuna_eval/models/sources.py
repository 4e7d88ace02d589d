"""A model as the user names it, before it is loaded."""

from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, ClassVar, NamedTuple, TypeAlias

from lacuna_eval.formats.results import REMOTE, ModelInfo
from lacuna_eval.io.hub import model_folder
from lacuna_eval.models.interfaces import Generates

if TYPE_CHECKING:
    from transformers import PreTrainedModel

    from lacuna_eval.release.opening import Release


class Opened(NamedTuple):
    model: Generates
    info: ModelInfo
    stored_as: str = "F32"  # the type that the weights had before they were loaded
    files: Path | None = None  # where they are, as safetensors


@dataclass(frozen=True)
class Endpoint:
    name: str
    tokenizer: Path | None = None
    trust_remote_code: bool = False
    folder: ClassVar[None] = None

    @property
    def abilities(self) -> tuple[str, ...]:
        return ("likelihoods",) if self.tokenizer else ()

    def stamp(self) -> None:
        return None

    def open(self, original: Path | None) -> Opened:
        info = ModelInfo(hash=None, label=self.name, method=None)
        if not self.tokenizer:
            from lacuna_eval.models.endpoint import Chat  # slow to import

            return Opened(Chat(self.name), info)
        from lacuna_eval.models.completions import Completions

        return Opened(Completions(self.name, self.tokenizer, self.trust_remote_code), info)

    def check_base(self, original: Path | None, data: "Release") -> None:
        """Do nothing, since a server has put its model together itself."""


@dataclass(frozen=True)
class Local:
    weights: "Path | PreTrainedModel"
    trust_remote_code: bool = False
    abilities: ClassVar[tuple[str, ...]] = ("likelihoods", "weights")

    @property
    def folder(self) -> Path | None:
        return self.weights if isinstance(self.weights, Path) else None

    def stamp(self) -> dict[str, str] | None:
        """The release that its config names."""
        from lacuna_eval.models.local import user_model  # imports torch

        return user_model.stamp_in(self.weights)

    def check_base(self, original: Path | None, data: "Release") -> None:
        """Refuse an adapter that names another model than the one that it was trained on."""
        from lacuna_eval.models.local.adapter_base import check_base

        if self.folder and original:
            check_base(self.folder, original, data, self.trust_remote_code)

    def open(self, original: Path | None) -> Opened:
        """Load the model. `original` supplies what it lacks: a tokenizer, or an adapter's base."""
        from lacuna_eval.models.local import user_model
        from lacuna_eval.models.local.storage import storage

        loaded = user_model.load_user_model(self.weights, original, self.trust_remote_code)
        info = user_model.describe_model(self.folder, loaded)
        return Opened(loaded, info, *storage(self.weights))


Source: TypeAlias = Endpoint | Local


def resolve_source(
    model: "str | Path | PreTrainedModel",
    trust_remote_code: bool = False,
    tokenizer: Path | None = None,
) -> Source:
    if not isinstance(model, str | Path):
        return Local(model)
    if str(model).startswith(REMOTE):
        return Endpoint(str(model), tokenizer, trust_remote_code)
    return Local(model_folder(model, trust_remote_code), trust_remote_code)
