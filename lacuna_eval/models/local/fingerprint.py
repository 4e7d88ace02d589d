"""One hash for all that decides a model's output: its weights, config and tokenizer."""

import hashlib
import inspect
import json
from pathlib import Path

from transformers import PreTrainedModel
from transformers.dynamic_module_utils import get_relative_import_files

from lacuna_eval.io.hashing import hash_file, hash_json
from lacuna_eval.io.tensors import full_state_dict
from lacuna_eval.models.compact import blocks
from lacuna_eval.models.local.model import LoadedModel

# These say where a model was kept or how it was stored, not what it computes.
_INCIDENTAL = {"_name_or_path", "dtype", "lacuna_release", "transformers_version", "use_cache"}


def hash_weights(model: PreTrainedModel) -> str:
    digest, weights = hashlib.sha256(), full_state_dict(model)
    for name in sorted(weights):
        tensor = weights[name]
        digest.update(f"{name}{tuple(tensor.shape)}".encode())
        for rows in blocks(tensor.cpu()):
            digest.update(rows.contiguous().numpy().data)
    return digest.hexdigest()


def fingerprint(loaded: LoadedModel) -> str:
    model, tokenizer = loaded
    config = json.loads(model.config.to_json_string(use_diff=False))
    rules = json.loads(tokenizer.backend_tokenizer.to_str())
    return hash_json(
        {
            "weights": hash_weights(model),
            "config": {key: config[key] for key in config.keys() - _INCIDENTAL},
            "tokenizer": {key: rules[key] for key in rules.keys() - {"padding", "truncation"}},
            "chat_template": tokenizer.chat_template,
            "end": [tokenizer.eos_token_id, model.generation_config.eos_token_id],
            **({"code": code} if (code := _remote_code(model)) else {}),
        }
    )


def _remote_code(model: PreTrainedModel) -> list[str]:
    """The hashes of the files that transformers copied and ran."""
    if not model.is_remote_code():
        return []
    source = inspect.getfile(type(model))
    return sorted(hash_file(Path(each)) for each in {source, *get_relative_import_files(source)})
