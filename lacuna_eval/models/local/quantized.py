"""A bitsandbytes model, as the plain model with the values that it computes with.

An adapter then goes on those values, as when it is served. Merged into 4 bits, most of it would
be rounded away.
"""

from collections.abc import Mapping
from importlib.util import find_spec
from typing import Any

import torch
from torch import nn
from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError


def require_readable(settings: Mapping[str, Any] | None, source: str) -> bool:
    """Say whether a config's `quantization_config` is bitsandbytes', and refuse any other."""
    if not settings:
        return False
    if (method := settings.get("quant_method", "bitsandbytes")) != "bitsandbytes":
        raise LacunaError(
            f"The model '{source}' is quantized with {method}, and only bitsandbytes' weights can "
            "be read. Serve it, and score it as openai:MODEL with --tokenizer."
        )
    if not find_spec("bitsandbytes"):
        raise LacunaError(
            f"The model '{source}' needs bitsandbytes. Install that, or lacuna-eval[quantized]."
        )
    return True


def dequantized(model: PreTrainedModel, dtype: torch.dtype) -> PreTrainedModel:
    """Replace every quantized layer. 4-bit values are exact in the type that they came from."""
    from bitsandbytes import functional
    from bitsandbytes.nn import Linear4bit, Linear8bitLt
    from transformers.pytorch_utils import Conv1D

    model.state_dict()  # which undoes the other packing that a pass on some processors leaves
    for name, layer in list(model.named_modules()):
        if isinstance(layer, Linear4bit):
            values = functional.dequantize_4bit(layer.weight.data, layer.weight.quant_state)
        elif isinstance(layer, Linear8bitLt):
            scales = layer.weight.SCB if layer.state.SCB is None else layer.state.SCB
            codes = layer.weight.data if layer.state.CB is None else layer.state.CB
            values = (codes * (scales[:, None] / 127)).half()  # in which its products are made
        else:
            continue
        is_turned = getattr(layer, "source_cls", None) is Conv1D
        with torch.device("meta"):
            plain = Conv1D(*values.shape) if is_turned else nn.Linear(values.size(1), len(values))
        values = values.T.contiguous() if is_turned else values
        plain.weight = nn.Parameter(values.float() if dtype is torch.float32 else values)
        plain.bias = layer.bias
        model.set_submodule(name, plain)
    model.hf_quantizer.remove_quantization_config(model)
    for flag in ("is_loaded_in_4bit", "is_loaded_in_8bit", "hf_device_map"):  # PEFT goes by these
        vars(model).pop(flag, None)
    return model.requires_grad_()
