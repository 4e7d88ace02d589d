"""Keys without which transformers 4 would misread a model that transformers 5 saved."""

from typing import Any


def readable_config(config: dict[str, Any]) -> dict[str, Any]:
    """Add the rotary keys of transformers 4, which would silently take its defaults."""
    older = {"torch_dtype": config["dtype"]} if "dtype" in config else {}
    rope = config.get("rope_parameters") or {}
    rope = dict(rope.get("full_attention", rope))
    if "rope_theta" in rope:
        older["rope_theta"] = rope.pop("rope_theta")
        if rope.get("rope_type", "default") != "default":  # such as YaRN
            parameters = config["rope_parameters"]
            older["rope_scaling"] = parameters.get("full_attention", parameters)
    return config | older


def readable_tokenizer_config(config: dict[str, Any]) -> dict[str, Any]:
    older = {key: config[key] for key in config if key not in ("is_local", "local_files_only")}
    if older.get("tokenizer_class") == "TokenizersBackend":
        older["tokenizer_class"] = "PreTrainedTokenizerFast"
    if isinstance(older.get("extra_special_tokens"), list):
        older["additional_special_tokens"] = older.pop("extra_special_tokens")
    return older
