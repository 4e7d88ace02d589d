"""A PEFT adapter, as the model that merging it gives."""

import json
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.adapter import ADAPTER_CONFIG
from lacuna_eval.io.hub import model_folder
from lacuna_eval.io.progress import notice
from lacuna_eval.models.local.loading import loading


def is_adapter(folder: Path) -> bool:
    return (folder / ADAPTER_CONFIG).is_file()


def _named_base(folder: Path) -> str:
    with loading(str(folder)):
        config = json.loads((folder / ADAPTER_CONFIG).read_bytes())
    name, revision = config.get("base_model_name_or_path") or "", config.get("revision")
    return f"{name}@{revision}" if revision and not Path(name).is_dir() else name


def base_of(folder: Path, trusted: bool = False) -> Path | None:
    """The model saved beside the adapter, or else the one that it names, if that can be had."""
    if any(folder.glob("model*.safetensors")) or any(folder.glob("pytorch_model*.bin")):
        return folder
    with suppress(LacunaError):
        if name := _named_base(folder):
            base = model_folder(name, trusted)
            return base if (base / "config.json").is_file() else None
    return None


def in_place_of_base(folder: Path, original: Path | None) -> Path:
    problem = f"The adapter in {folder} was trained on '{_named_base(folder)}', which is not here."
    if original is None or original == folder:
        raise LacunaError(f"{problem} Set base_model_name_or_path in its {ADAPTER_CONFIG}.")
    notice(
        f"warning: {problem} It is applied to {original}. If that is another model, set "
        f"base_model_name_or_path in its {ADAPTER_CONFIG}."
    )
    return original


@contextmanager
def hidden_from(base: Path) -> Iterator[Path]:
    """The folder without any adapter, which transformers would apply unchecked."""
    if not is_adapter(base):
        yield base
        return
    with tempfile.TemporaryDirectory() as scratch:
        for path in base.iterdir():
            if path.name != ADAPTER_CONFIG:
                Path(scratch, path.name).symlink_to(path.resolve())
        yield Path(scratch)


def apply(base: PreTrainedModel, folder: Path) -> PreTrainedModel:
    from peft import PeftConfig, PeftModel, load_peft_weights  # slow to import

    fix = "Name the model that it was trained on, or save it again with `save_pretrained`."
    if not any(folder.glob("adapter_model.*")):  # PEFT would look for it on the Hub
        raise LacunaError(f"The adapter in {folder} has no adapter_model.safetensors. {fix}")
    with loading(str(folder)):
        config = PeftConfig.from_pretrained(str(folder))
        if config.is_prompt_learning:
            raise _unmergeable(config)
        tokens, width = base.get_input_embeddings().weight.shape
        for name, weight in load_peft_weights(str(folder), "cpu").items():
            is_embedding = ("embed" in name or "lm_head" in name) and "lora_" not in name
            if is_embedding and weight.shape[1:] == (width,) and len(weight) > tokens:
                base.resize_token_embeddings(tokens := len(weight), mean_resizing=False)
        adapted = PeftModel(base, config)
        try:
            report = adapted.load_adapter(str(folder), "default", torch_device="cpu")
        except RuntimeError:
            raise LacunaError(f"The adapter in {folder} has a wrong shape. {fix}") from None
    # PEFT would leave these as they start, or drop them, and go on.
    if unfit := [*report.missing_keys, *report.unexpected_keys]:
        raise LacunaError(f"The adapter in {folder} does not fit at {min(unfit)}. {fix}")
    return merged(adapted)


def merged(model: Any) -> PreTrainedModel:
    """Merge a model's adapter into its weights, if it has one."""
    if not getattr(model, "peft_config", None):
        return model
    try:
        return model.merge_and_unload().requires_grad_()
    except (AttributeError, NotImplementedError, ValueError):
        raise _unmergeable(next(iter(model.peft_config.values()))) from None


def _unmergeable(config: Any) -> LacunaError:
    return LacunaError(
        f"PEFT cannot merge this {config.peft_type.value} adapter, so it has no weights to test. "
        "Save it as a folder if it is in memory, or serve it and score it as openai:MODEL."
    )
