"""Unlearning a LoRA adapter: its factors are trained, and the result is an adapter on its base."""

import re
from collections.abc import Mapping
from pathlib import Path

import torch
from torch import Tensor, nn
from transformers import PreTrainedModel
from transformers.pytorch_utils import Conv1D

from lacuna_eval.distributed.processes import on_main
from lacuna_eval.io.tensors import full_state_dict
from lacuna_eval.models.local import adapters
from lacuna_eval.models.local.loading import loading
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.local.user_model import load_lineage
from lacuna_eval.training.lora import Adapter

_DOWN = re.compile(r"base_model\.model\.(.+)\.lora_A\.weight")
_ROUNDING = 4 * torch.finfo(torch.float32).eps  # of a weight that was added to a few times


def factors_of(folder: Path, device: torch.device, trusted: bool) -> dict[str, Adapter]:
    """Read the factors of a LoRA adapter by module. Any other model has none."""
    if not adapters.is_adapter(folder) or adapters.base_of(folder, trusted) == folder:
        return {}
    from peft import LoraConfig, PeftConfig, load_peft_weights  # slow to import

    with loading(str(folder)):
        config, weights = (
            PeftConfig.from_pretrained(str(folder)),
            load_peft_weights(str(folder), "cpu"),
        )
    if not isinstance(config, LoraConfig):
        return {}
    found = {}
    for name, down in weights.items():
        if (module := _DOWN.fullmatch(name)) and down.ndim == 2:
            scale = config.lora_alpha / len(down) ** (0.5 if config.use_rslora else 1)
            up = scale * weights[name.replace(".lora_A.", ".lora_B.")].float()
            found[module[1]] = Adapter(down.float().to(device), up.to(device))
    return found


def _factored(weight: Tensor, of_base: Tensor, rank: int) -> Adapter:
    """Factor a change exactly but for rounding, at the least multiple of `rank` that does it."""
    change, whole = weight - of_base, min(weight.shape)
    while True:
        size = min(rank, whole)
        left, values, right = torch.svd_lowrank(change, min(2 * size, whole))
        root = values[:size].sqrt()
        found = Adapter((right[:, :size] * root).T, left[:, :size] * root)
        noise = _ROUNDING * (weight.norm() + size**0.5 * change.norm())
        if size == whole or (change - found.up @ found.down).norm() <= noise:
            return found
        rank *= 2


def save_adapter(loaded: LoadedModel, original: Path, rank: int, out: Path, trusted: bool) -> None:
    """Save a model as an adapter on the base of `original`, of the same rank where that will do."""
    weights = dict(full_state_dict(loaded.model))

    def save() -> None:
        base = load_lineage(adapters.lineage(original, None, trusted)[1:], trusted, writable=True)
        tokens = loaded.model.get_input_embeddings().num_embeddings
        if tokens > base.get_input_embeddings().num_embeddings:
            base.resize_token_embeddings(tokens, mean_resizing=False)
        _write(base, weights, rank, adapters.named_base(original), out, loaded.model.device)
        loaded.tokenizer.save_pretrained(out)

    on_main(save)


@torch.no_grad()
def _write(
    base: PreTrainedModel,
    weights: Mapping[str, Tensor],
    rank: int,
    named: str,
    out: Path,
    device: torch.device,
) -> None:
    from peft import LoraConfig, get_peft_model

    def is_matrix(name: str) -> bool:
        module = base.get_submodule(name.rpartition(".")[0])
        is_linear = isinstance(module, nn.Linear | Conv1D) and name.endswith(".weight")
        return is_linear and module is not base.get_output_embeddings()

    before = dict(base.named_parameters(remove_duplicate=False))
    changed = [name for name, each in before.items() if not each.equal(weights[name].cpu())]
    whole = sorted({name.rpartition(".")[0] for name in changed if not is_matrix(name)})
    factors = {}
    for name in filter(is_matrix, changed):
        if (module := name.removesuffix(".weight")) not in whole:
            is_turned = isinstance(base.get_submodule(module), Conv1D)
            ours, theirs = (w.T if is_turned else w for w in (weights[name], before[name]))
            factors[module] = _factored(ours.to(device), theirs.to(device), rank)
    # Servers want one rank for all the modules.
    rank = max([rank, *(len(each.down) for each in factors.values())])
    # PEFT needs a target, and one that is left as it starts adds nothing.
    targets = list(factors) or [next(filter(is_matrix, before)).removesuffix(".weight")]
    config = LoraConfig(
        task_type="CAUSAL_LM",
        r=rank,
        lora_alpha=rank,
        target_modules=targets,
        modules_to_save=whole or None,
        fan_in_fan_out=isinstance(base.get_submodule(targets[0]), Conv1D),
    )
    adapted = get_peft_model(base, config)
    for module, (down, up) in factors.items():
        layer = base.get_submodule(module)
        layer.lora_A["default"].weight[: len(down)] = down
        layer.lora_B["default"].weight[:, : len(down)] = up
    for module in whole:
        for name, weight in (
            base.get_submodule(module).modules_to_save["default"].named_parameters()
        ):
            weight.copy_(weights[f"{module}.{name}"])
    name, _, revision = (named, "", "") if Path(named).is_dir() else named.partition("@")
    config.base_model_name_or_path, config.revision = name, revision or None
    adapted.save_pretrained(str(out), save_embedding_layers=False)
