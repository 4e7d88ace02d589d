"""A local model in any form that users have: a folder, a PEFT adapter, or one in memory."""

import copy
import json
from collections.abc import Sequence
from functools import reduce
from itertools import chain
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from pydantic import ValidationError
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.results import METHOD_RECORD, MethodRecord, ModelInfo
from lacuna_eval.io.hub import source_of
from lacuna_eval.io.progress import notice
from lacuna_eval.io.tensors import full_state_dict
from lacuna_eval.models.compact import Compact, blocks, is_large, rebind
from lacuna_eval.models.local import adapters
from lacuna_eval.models.local.fingerprint import fingerprint
from lacuna_eval.models.local.loading import (
    as_if_saved,
    held_as_stored,
    load_tokenizer,
    load_unplaced,
    loading,
    prepare_model,
    require_model,
)
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.quantized import dequantized, require_readable
from lacuna_eval.models.local.storage import tensors_in, type_to_hold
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
    model: Path | PreTrainedModel, original: Path | None, trusted: bool, writable: bool = False
) -> LoadedModel:
    """Load a folder, an adapter, or a model in memory, which stays as it was.

    It computes in float32. A large one is compact, unless its weights have to be `writable`.
    """
    network, tokenizer = _on_the_host(model, original, trusted, writable)
    return LoadedModel(prepare_model(network), tokenizer)


def _on_the_host(
    model: Path | PreTrainedModel, original: Path | None, trusted: bool, writable: bool = False
) -> LoadedModel:
    if not isinstance(model, Path):
        network, folders = held_as_stored(_from_memory(model)), []
    else:
        folders = adapters.lineage(model, original, trusted)
        network = load_lineage(folders, trusted, writable)
    for name, weight in full_state_dict(network).items():
        if weight.is_floating_point() and not all(b.isfinite().all() for b in blocks(weight)):
            raise LacunaError(
                f"The tensor {name} holds NaN or infinity. Unlearn again at a lower learning rate."
            )
    of_original = (each for top in filter(None, [original]) for each in adapters.lineage(top))
    if not (folder := next(filter(_has_tokenizer, chain(folders, of_original)), None)):
        raise LacunaError("The model has no tokenizer. Save its tokenizer in the model's folder.")
    return LoadedModel(network, load_tokenizer(str(folder), trusted=trusted))


def _from_memory(model: PreTrainedModel) -> PreTrainedModel:
    if hasattr(model, "hf_quantizer"):
        return _from_quantized(copy.deepcopy(model))
    if is_large(model) and not hasattr(model, "peft_config"):  # it is only read, so needs no copy
        return as_if_saved(model, type_to_hold(model.state_dict()))
    return as_if_saved(adapters.merged(copy.deepcopy(model).float()))


def _from_quantized(model: PreTrainedModel) -> PreTrainedModel:
    """Take off any adapter, which PEFT would round to 4 bits, and put it on the plain weights."""
    require_readable(model.config.to_dict()["quantization_config"], "in memory")
    with TemporaryDirectory() as scratch:
        active = list(model.active_adapters) if hasattr(model, "unload") else []
        if active:
            model.save_pretrained(scratch, save_embedding_layers=False)
            model = model.unload()
        folders = (Path(scratch, "" if name == "default" else name) for name in active)
        return reduce(adapters.apply, folders, as_if_saved(dequantized(model, torch.float32)))


def type_of_lineage(folders: Sequence[Path]) -> torch.dtype:
    """Choose the type in which to hold a model. Any adapter but plain LoRA needs float32."""
    dtype = type_to_hold(tensors_in(folders[-1]))
    is_kept = dtype is torch.float32 or all(map(adapters.is_plain_lora, folders[:-1]))
    return dtype if is_kept else torch.float32


def load_lineage(folders: Sequence[Path], trusted: bool, writable: bool = False) -> PreTrainedModel:
    """Load the last folder's model, and add the adapters of the others to it, from the end."""
    dtype, added = torch.float32 if writable else type_of_lineage(folders), folders[-2::-1]
    with adapters.hidden_from(folders[-1]) as whole:
        network = load_unplaced(str(whole), trusted=trusted, dtype=dtype)
    if dtype is torch.float32:
        network = reduce(adapters.apply, added, network)
        return network if writable else held_as_stored(network)
    changes = [each for folder in added for each in adapters.changes_of(network, folder)]
    network = held_as_stored(network)
    for name, change in changes:
        weight = network.get_parameter(name)
        if isinstance(weight, Compact):
            rebind(network, {name: weight.changed(change)})
        else:  # its files held more than its weights, and it is not large after all
            weight.detach().add_(change.up @ change.down * change.scale)
    return network


def _has_tokenizer(folder: Path) -> bool:
    kinds = ("tokenizer.*", "vocab.*", "*.model", "*tiktoken*", "tokenization_*.py")
    return any(any(folder.glob(kind)) for kind in kinds)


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
