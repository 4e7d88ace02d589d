"""A PEFT adapter, as the model that merging it gives."""

import json
import re
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from itertools import chain
from pathlib import Path
from typing import Any

from transformers import PreTrainedModel
from transformers.modeling_utils import load_state_dict

from lacuna_eval.errors import LacunaError
from lacuna_eval.io.adapter import ADAPTER_CONFIG
from lacuna_eval.io.hub import model_folder
from lacuna_eval.io.progress import notice
from lacuna_eval.models.compact import Change
from lacuna_eval.models.local.loading import VALUE_HEAD, loading

RENAME = f"Set base_model_name_or_path in its {ADAPTER_CONFIG}"
_FACTOR = re.compile(r".+\.\d+\..+\.lora_[AB]\.weight")


def is_adapter(folder: Path) -> bool:
    return (folder / ADAPTER_CONFIG).is_file()


def named_base(folder: Path) -> str:
    with loading(str(folder)):
        config = json.loads((folder / ADAPTER_CONFIG).read_bytes())
    name, revision = config.get("base_model_name_or_path") or "", config.get("revision")
    return f"{name}@{revision}" if revision and not Path(name).is_dir() else name


def base_of(folder: Path, trusted: bool = False) -> Path | None:
    """Find the model saved beside an adapter, or else the model or adapter that it names."""
    if _holds_a_model(folder):
        return folder
    with suppress(LacunaError):
        if name := named_base(folder):
            base = model_folder(name, trusted)
            is_there = (base / "config.json").is_file() or is_adapter(base)
            return base if is_there and not base.samefile(folder) else None
    return None


def _holds_a_model(folder: Path) -> bool:
    """Say whether a folder has a model's weights, and not just the value head that TRL saves."""
    with loading(str(folder)):
        files = chain(folder.glob("model*.safetensors"), folder.glob("pytorch_model*.bin"))
        names = (name for path in files for name in load_state_dict(str(path), "meta"))
        return not all(name.startswith(VALUE_HEAD) for name in names)


def lineage(model: Path, original: Path | None = None, trusted: bool = False) -> list[Path]:
    """List a model's adapters, the last one first, and then the whole model that they go on.

    `original` stands in for a base that is not here. Without one, that is an error.
    """
    found = [model]
    while is_adapter(found[-1]):
        adapter = found[-1]
        base = base_of(adapter, trusted) or _in_place_of_base(adapter, original)
        if base == adapter:
            return [*found, base]
        if any(map(base.samefile, found)):
            raise LacunaError(f"The adapter in {model} leads back to {base}. {RENAME}.")
        found.append(base)
    return found


def _in_place_of_base(folder: Path, original: Path | None) -> Path:
    problem = f"The adapter in {folder} was trained on '{named_base(folder)}', which is not here."
    if original is None or is_adapter(original):  # it may as well go on that adapter's base
        raise LacunaError(f"{problem} {RENAME}.")
    notice(f"warning: {problem} It is applied to {original}. {RENAME} if that is another model.")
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
        try:
            yield Path(scratch)
        except LacunaError as error:
            raise LacunaError(str(error).replace(scratch, str(base))) from None


def apply(base: PreTrainedModel, folder: Path) -> PreTrainedModel:
    return merged(_attached(base, folder))


def is_plain_lora(folder: Path) -> bool:
    """Say whether an adapter only adds a product of two factors to some of the layers' matrices."""
    with loading(str(folder)):
        config = json.loads((folder / ADAPTER_CONFIG).read_bytes())
        files = folder.glob("adapter_model.*")
        tensors = {k: v for path in files for k, v in load_state_dict(str(path), "meta").items()}
    return (
        config.get("peft_type") == "LORA"
        and config.get("init_lora_weights", True) in (True, False, "gaussian")
        and not config.get("target_parameters")
        and all(_FACTOR.fullmatch(name) and each.ndim == 2 for name, each in tensors.items())
    )


def changes_of(base: PreTrainedModel, folder: Path) -> Iterator[tuple[str, Change]]:
    """Yield what a plain LoRA adapter adds to each weight, and leave the model as it was."""
    from peft.tuners.lora import LoraLayer

    adapted = _attached(base, folder)
    layers: dict[str, Any] = {
        name: each for name, each in base.named_modules() if isinstance(each, LoraLayer)
    }
    if any(each.lora_variant for each in layers.values()):
        raise _unmergeable(adapted.peft_config["default"])
    adapted.unload()
    for name, layer in layers.items():
        up, down = (each["default"].weight.detach() for each in (layer.lora_B, layer.lora_A))
        factors = (down.T, up.T) if layer.fan_in_fan_out else (up, down)
        yield f"{name}.weight", Change(*factors, layer.scaling["default"])


def _attached(base: PreTrainedModel, folder: Path) -> Any:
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
    return adapted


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
