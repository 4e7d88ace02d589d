"""Loading a causal language model with its tokenizer."""

import copy
import gc
from collections.abc import Iterator, Mapping
from contextlib import contextmanager, suppress
from pathlib import Path
from pickle import UnpicklingError
from typing import Any

import torch
from accelerate import init_empty_weights
from safetensors import SafetensorError
from transformers import (
    MODEL_FOR_CAUSAL_LM_MAPPING,
    AutoConfig,
    AutoModelForCausalLM,
    AutoTokenizer,
    PreTrainedConfig,
    PreTrainedModel,
    PreTrainedTokenizerBase,
)
from transformers.utils import logging as transformers_logging

from lacuna_eval.distributed.devices import device
from lacuna_eval.distributed.processes import world
from lacuna_eval.distributed.shards import to_device
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.adapter import ADAPTER_CONFIG
from lacuna_eval.io.checkpoint import require_one_save
from lacuna_eval.io.progress import notice
from lacuna_eval.models.compact import is_compact, is_large, make_compact, move
from lacuna_eval.models.fast import fastest_decoder, longest_packed_row
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.quantized import dequantized, require_readable

VALUE_HEAD = "v_head."  # TRL saves one with a model, which has no part in its answers
_CONSOLIDATE = (
    "Consolidate them first: with zero_to_fp32.py for ZeRO-3, or a full state dict for FSDP."
)


def load_model(source: str, revision: str | None = None, trusted: bool = False) -> LoadedModel:
    """Load a plain model and its tokenizer. `trusted` lets it run code of its own."""
    network = prepare_model(load_unplaced(source, revision, trusted))
    return LoadedModel(network, load_tokenizer(source, revision, trusted))


def prepare_model(model: PreTrainedModel) -> PreTrainedModel:
    """Move a model to its device, and try its shortcuts while no hook is on it.

    A compact model is never sharded: each process has it whole, and works on a share of the data.
    """
    if is_compact(model):
        move(model, device())
    else:
        model = to_device(model)
    longest_packed_row(model.eval())
    if world.size > 1:  # all have to try it together. One process may never need it.
        fastest_decoder(model)
    return model


def load_unplaced(
    source: str,
    revision: str | None = None,
    trusted: bool = False,
    dtype: torch.dtype = torch.float32,
) -> PreTrainedModel:
    """Load a model on the host. A quantized one gets the values that it computes with."""
    if Path(source).is_dir():
        require_model(Path(source))
    if world.size > 1 or dtype is not torch.float32:
        gc.collect()  # a sharded or adapted model is full of cycles, and the last has to go first
    with loading(source):
        stated, _ = PreTrainedConfig.get_config_dict(source, revision=revision)
        is_quantized = require_readable(stated.get("quantization_config"), source)
        model, report = AutoModelForCausalLM.from_pretrained(
            source,
            revision=revision,
            dtype=dtype,
            device_map="cpu" if is_quantized else None,
            trust_remote_code=trusted,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    if not trusted and "AutoModelForCausalLM" in (getattr(model.config, "auto_map", None) or ()):
        notice(
            f"warning: the model '{source}' comes with code of its own, and transformers' "
            f"{type(model).__name__} runs in its place. To run its own, add --trust-remote-code."
        )
    _require_every_tensor(source, report)
    return dequantized(model, dtype) if is_quantized else model


def set_dtype(config: PreTrainedConfig, dtype: torch.dtype) -> None:
    for each in (config, *(getattr(config, key) for key in config.sub_configs)):
        if each is not None:
            each.dtype = dtype


def held_as_stored(model: PreTrainedModel) -> PreTrainedModel:
    """Make a large model compact, so that it computes what its float32 copy would."""
    if not is_large(model):
        return model.float()
    # Loading in bf16 also rounds tables that are never saved, such as Gemma's embedding scale.
    with init_empty_weights(include_buffers=False):
        exact = type(model)._from_config(copy.deepcopy(model.config), dtype=torch.float32)
    saved = model.state_dict().keys()
    for name, buffer in model.named_buffers(remove_duplicate=False):
        if buffer.is_floating_point():
            owner, _, key = name.rpartition(".")
            table = buffer.float() if name in saved else exact.get_buffer(name)
            setattr(model.get_submodule(owner), key, table)
    set_dtype(model.config, torch.float32)
    model.set_experts_implementation("eager")  # the others read all of a layer's experts at once
    make_compact(model)
    return model


def as_if_saved(model: PreTrainedModel, dtype: torch.dtype = torch.float32) -> PreTrainedModel:
    """Make a model anew from its config and its weights, which are all that its hash covers.

    A cast to bf16 also rounds tables that are never saved, such as the rotary frequencies.
    """
    kind = type(model)
    if not model.is_remote_code():
        kind = MODEL_FOR_CAUSAL_LM_MAPPING.get(type(model.config), kind)
    if kind is not type(model) or _has_hooks(model):
        notice("warning: the model is scored as if saved, without its own hooks or subclass.")
    with loading(name := kind.__name__):
        rebuilt, report = kind.from_pretrained(
            None,
            config=type(model.config).from_dict(model.config.to_dict()),
            generation_config=model.generation_config,
            state_dict=model.state_dict(),
            dtype=dtype,
            output_loading_info=True,
            ignore_mismatched_sizes=True,
        )
    _require_every_tensor(name, report)
    # These give the names under which it would have been saved.
    rebuilt._weight_conversions = getattr(model, "_weight_conversions", None)
    return rebuilt


def _has_hooks(model: PreTrainedModel) -> bool:
    hooks = (h for m in model.modules() for h in (m._forward_pre_hooks | m._forward_hooks).values())
    libraries = ("transformers.", "peft.", "accelerate.")
    return not all(getattr(hook, "__module__", "").startswith(libraries) for hook in hooks)


def _require_every_tensor(source: str, report: dict[str, Any]) -> None:
    """Refuse tensors that transformers would fill with random values, or drop, and go on."""
    report["unexpected_keys"] = [k for k in report["unexpected_keys"] if VALUE_HEAD not in k]
    for key, problem in (
        ("missing_keys", "lacks the tensor"),
        ("mismatched_keys", "has a wrong shape for"),
        ("unexpected_keys", "has no place in its config for the tensor"),
    ):
        if report[key]:
            raise LacunaError(
                f"The model '{source}' {problem} {min(report[key])}. {_how_to_save(report)}"
            )


def _how_to_save(report: Mapping[str, Any]) -> str:
    strays = " ".join(report["unexpected_keys"])
    if "lora_" in strays or "base_layer." in strays:
        return "Merge its adapter, with `merge_and_unload()`, and save it again."
    if "_orig_mod." in strays:
        return "It was saved while wrapped by torch.compile. Save `model._orig_mod` instead."
    if "module." in strays:
        return "It was saved while wrapped by DDP or FSDP. Save `accelerator.unwrap_model(model)`."
    if any(
        len(stored) < len(expected) or 0 in stored
        for _, stored, expected in report["mismatched_keys"]
    ):
        return f"Its tensors are empty or flat, as one process holds them. {_CONSOLIDATE}"
    return "Check that its config is that of these weights, and save it with `save_pretrained`."


def require_model(folder: Path) -> None:
    # transformers would apply an adapter or ignore it, depending on whether PEFT is installed.
    if (folder / ADAPTER_CONFIG).is_file():
        raise LacunaError(
            f"{folder} holds a PEFT adapter. Merge it first, into a folder of its own: "
            "model.merge_and_unload().save_pretrained(FOLDER)."
        )
    require_one_save(folder)
    is_zero = any(folder.glob("global_step*")) or (folder / "zero_to_fp32.py").is_file()
    if is_zero and not any([*folder.glob("*.safetensors"), *folder.glob("pytorch_model*")]):
        raise LacunaError(f"{folder} holds the shards of a DeepSpeed run. {_CONSOLIDATE}")
    if not (folder / "config.json").is_file():
        inner = sorted(path.parent.name for path in folder.glob("*/config.json"))
        fix = f"one of its folders: {', '.join(inner)}" if inner else "what `save_pretrained` wrote"
        raise LacunaError(f"There is no model at '{folder}': it has no config.json. Name {fix}.")


def load_config(source: str) -> PreTrainedConfig:
    with loading(source):
        return AutoConfig.from_pretrained(source, trust_remote_code=False)


def window_in(folder: Path) -> int | None:
    """Return the most tokens that a model reads, if its config is in the folder and says so."""
    with suppress(LacunaError):
        return getattr(load_config(str(folder)).get_text_config(), "max_position_embeddings", None)
    return None


def load_tokenizer(
    source: str, revision: str | None = None, trusted: bool = False
) -> PreTrainedTokenizerBase:
    with loading(source):
        return AutoTokenizer.from_pretrained(source, revision=revision, trust_remote_code=trusted)


@contextmanager
def loading(source: str) -> Iterator[None]:
    """Turn what transformers prints and raises about a model's files into one error."""
    transformers_logging.disable_progress_bar()
    verbosity = transformers_logging.get_verbosity()
    transformers_logging.set_verbosity_error()
    try:
        yield
    except UnpicklingError:
        raise LacunaError(
            f"The model '{source}' is a pickle that holds more than tensors, and loading it could "
            "run code. Save it as safetensors."
        ) from None
    except (OSError, ValueError, ImportError, SafetensorError) as error:
        if "trust_remote_code" in str(error):
            raise LacunaError(
                f"The model '{source}' needs code of its own. If you have read that code and trust "
                "it, add --trust-remote-code."
            ) from None
        raise LacunaError(
            f"The model '{source}' does not load ({str(error).strip().splitlines()[0]}). "
            "Check its name, or save it again with `save_pretrained`."
        ) from error
    finally:
        transformers_logging.set_verbosity(verbosity)
