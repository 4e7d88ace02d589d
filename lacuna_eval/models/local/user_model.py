"""A local model in any form that users have: a folder, a PEFT adapter, or one in memory."""

import copy
import json
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from pathlib import Path

import torch
from pydantic import ValidationError
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.results import METHOD_RECORD, MethodRecord, ModelInfo
from lacuna_eval.io.checkpoint import Checkpoint
from lacuna_eval.io.hub import source_of
from lacuna_eval.io.progress import notice
from lacuna_eval.io.tensors import full_state_dict
from lacuna_eval.models.local import adapters
from lacuna_eval.models.local.fingerprint import fingerprint
from lacuna_eval.models.local.loading import (
    as_if_saved,
    load_tokenizer,
    load_unplaced,
    loading,
    prepare_model,
    require_model,
)
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import STAMP_KEY, find_release, stamp_of


def stamp_in(model: Path | PreTrainedModel) -> dict[str, str] | None:
    if not isinstance(model, Path):
        return getattr(model.config, STAMP_KEY, None)
    if not adapters.is_adapter(model):
        require_model(model)
        with loading(str(model)):  # a broken config is not one that names no release
            json.loads((model / "config.json").read_bytes())
        return stamp_of(model)
    return stamp_of(adapters.lineage(model)[-1]) if adapters.base_of(model) else None


def load_user_model(
    model: Path | PreTrainedModel, original: Path | None, trusted: bool
) -> LoadedModel:
    """Load a folder or an adapter in float32, or copy a model in memory, which stays as it was."""
    network, tokenizer = _on_the_host(model, original, trusted)
    return LoadedModel(prepare_model(network), tokenizer)


def _on_the_host(
    model: Path | PreTrainedModel, original: Path | None, trusted: bool
) -> LoadedModel:
    if not isinstance(model, Path):
        network, folders = as_if_saved(adapters.merged(copy.deepcopy(model).float())), []
    else:
        network = load_lineage(folders := adapters.lineage(model, original, trusted), trusted)
    for name, weight in full_state_dict(network).items():
        if weight.is_floating_point() and not weight.isfinite().all():
            raise LacunaError(
                f"The tensor {name} holds NaN or infinity. Unlearn again at a lower learning rate."
            )
    of_original = (each for top in filter(None, [original]) for each in adapters.lineage(top))
    if not (folder := next(filter(_has_tokenizer, chain(folders, of_original)), None)):
        raise LacunaError("The model has no tokenizer. Save its tokenizer in the model's folder.")
    return LoadedModel(network, load_tokenizer(str(folder), trusted=trusted))


def load_lineage(folders: Sequence[Path], trusted: bool) -> PreTrainedModel:
    """Load the last folder's model, and merge the adapters of the others into it, from the end."""
    with adapters.hidden_from(folders[-1]) as whole:
        network = load_unplaced(str(whole), trusted=trusted)
    return reduce(adapters.apply, reversed(folders[:-1]), network)


def _has_tokenizer(folder: Path) -> bool:
    kinds = ("tokenizer.*", "vocab.*", "*.model", "*tiktoken*", "tokenization_*.py")
    return any(any(folder.glob(kind)) for kind in kinds)


def storage(model: Path | PreTrainedModel) -> tuple[str, Path | None]:
    """Safetensors' name for the type of the weights as they came, and their folder if so stored."""
    names = {torch.bfloat16: "BF16", torch.float16: "F16"}
    if not isinstance(model, Path):
        return "F32" if hasattr(model, "peft_config") else names.get(model.dtype, "F32"), None
    if adapters.is_adapter(model):
        return "F32", None
    if any(model.glob("model*.safetensors")):
        return max(Checkpoint(model).entries.values(), key=lambda entry: entry.size).dtype, model
    return names.get(_configured_type(model), "F32"), None


def _configured_type(folder: Path) -> torch.dtype:
    config = json.loads((folder / "config.json").read_bytes())
    found: torch.dtype = getattr(torch, config.get("dtype") or config.get("torch_dtype") or "float")
    return found


def describe_model(folder: Path | None, loaded: LoadedModel) -> ModelInfo:
    model_hash = fingerprint(loaded)
    if folder is None:
        return ModelInfo(hash=model_hash, label="model", method=None)
    record, on_hub = _method_record(folder / METHOD_RECORD), source_of(folder)
    method = record.method if record and record.model_hash == model_hash else None
    label = method.name if method else on_hub.repo if on_hub else folder.resolve().name
    source = str(on_hub) if on_hub else None
    return ModelInfo(hash=model_hash, label=label, method=method, source=source)


def _method_record(path: Path) -> MethodRecord | None:
    if not path.is_file():
        return None
    try:
        return MethodRecord.model_validate_json(path.read_bytes())
    except ValidationError:
        notice(f"warning: {path} is not from `lacuna unlearn`, so the method is left unknown.")
        return None


def hash_of_folder(model: Path, trusted: bool = False) -> str:
    """The hash that `score` would give it. A model without a tokenizer has its release's."""
    stamp, original = stamp_in(model), None
    has_base = not adapters.is_adapter(model) or adapters.base_of(model)
    if not (has_base and any(map(_has_tokenizer, adapters.lineage(model)))):
        original = find_release(None, "the model's own tokenizer", stamp).path("model")
    return fingerprint(_on_the_host(model, original, trusted))
