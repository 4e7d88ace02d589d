"""How a model's weights are stored, which is read without loading them."""

import json
import re
from collections.abc import Mapping
from itertools import chain
from pathlib import Path

import torch
from torch import Tensor
from transformers import PreTrainedModel
from transformers.modeling_utils import load_state_dict

from lacuna_eval.io.checkpoint import Checkpoint
from lacuna_eval.models import compact
from lacuna_eval.models.local import adapters
from lacuna_eval.models.local.loading import loading

# Tables that older checkpoints kept, and the scales of quantized weights.
_NO_WEIGHT = re.compile(r"inv_freq|masked_bias|absmax|quant_map|SCB")


def tensors_in(folder: Path) -> dict[str, Tensor]:
    """Return the shapes and types of a folder's tensors."""
    with loading(str(folder)):
        files = list(folder.glob("model*.safetensors")) or folder.glob("pytorch_model*.bin")
        return dict(chain.from_iterable(load_state_dict(str(f), "meta").items() for f in files))


def type_to_hold(tensors: Mapping[str, Tensor]) -> torch.dtype:
    """Choose float32, or for a large model the one 16-bit type that all its weights have."""
    weights = [each for name, each in tensors.items() if not _NO_WEIGHT.search(name)]
    types = {each.dtype for each in weights if each.is_floating_point()}
    is_large = sum(each.numel() for each in weights) > compact.LARGE
    is_half = types in ({torch.bfloat16}, {torch.float16})
    return types.pop() if is_large and is_half else torch.float32


def storage(model: Path | PreTrainedModel) -> tuple[str, Path | None]:
    """Safetensors' name for the type of the weights as they came, and their folder if so stored."""
    names = {torch.bfloat16: "BF16", torch.float16: "F16"}
    if not isinstance(model, Path):
        is_rebuilt = hasattr(model, "peft_config") or hasattr(model, "hf_quantizer")
        return "F32" if is_rebuilt else names.get(model.dtype, "F32"), None
    if adapters.is_adapter(model):
        return "F32", None
    config = json.loads((model / "config.json").read_bytes())
    if config.get("quantization_config"):
        return "F32", None
    if any(model.glob("model*.safetensors")):
        return max(Checkpoint(model).entries.values(), key=lambda entry: entry.size).dtype, model
    stated = getattr(torch, config.get("dtype") or config.get("torch_dtype") or "float")
    return names.get(stated, "F32"), None
