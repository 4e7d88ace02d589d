"""Saving a model, sharded or not, without a second copy of it in memory."""

import copy
from pathlib import Path

import torch
from transformers.dynamic_module_utils import custom_object_save

from lacuna_eval.distributed.processes import on_main
from lacuna_eval.distributed.shards import full_tensor
from lacuna_eval.io.tensors import LazyTensors, save_tensors
from lacuna_eval.models.local.loading import set_dtype
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.saved_form import as_saved


def save_model(loaded: LoadedModel, folder: Path, dtype: torch.dtype = torch.float32) -> None:
    """Write what `save_pretrained` of the model and of the tokenizer would."""
    model, tokenizer = loaded
    every = dict(model.named_parameters(remove_duplicate=False))
    tied = every.keys() - dict(model.named_parameters()).keys()
    weights = {name: each for name, each in model.state_dict().items() if name not in tied}

    def stored(weight: torch.Tensor) -> torch.Tensor:
        return full_tensor(weight).to(dtype if weight.is_floating_point() else weight.dtype)

    save_tensors(as_saved(model, LazyTensors(weights, stored)), folder, "model")
    config = copy.deepcopy(model.config)
    set_dtype(config, dtype)
    if model.is_remote_code():
        on_main(lambda: custom_object_save(model, folder))
    on_main(lambda: config.save_pretrained(folder))
    on_main(lambda: model.generation_config.save_pretrained(folder))
    on_main(lambda: tokenizer.save_pretrained(folder))
