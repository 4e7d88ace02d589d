"""A model's layers and their matrices, in any family: with fused experts, or inside a wrapper."""

from torch import Tensor, nn
from transformers import PreTrainedModel

from lacuna_eval.models.names import layer_of, layers_in


def _of_the_decoder(model: PreTrainedModel) -> dict[str, Tensor]:
    """Return the weights of the layers that text goes through, which a vision tower's are not."""
    is_wrapper = model.config.get_text_config() is not model.config
    inside = set((model.get_decoder() if is_wrapper else model).parameters())
    return {n: w for n, w in model.named_parameters() if w in inside and layer_of(n) is not None}


def layers_of(model: PreTrainedModel) -> list[nn.Module]:
    return [model.get_submodule(name) for name in layers_in(_of_the_decoder(model))]


def is_fused(name: str, weight: Tensor) -> bool:
    """Say whether a weight is a stack with a matrix for each expert."""
    return weight.ndim == 3 and "expert" in name


def matrices_of(model: PreTrainedModel) -> dict[str, Tensor]:
    """Return the layers' matrices by name, with each stack of experts as one."""
    return {
        name: weight
        for name, weight in _of_the_decoder(model).items()
        if is_fused(name, weight) or (weight.ndim == 2 and not name.endswith("bias"))
    }


def parameter_name(model: PreTrainedModel, name: str) -> str:
    """Return the name under which a model has `MODULE.weight`. Fused experts' lacks that ending."""
    owner, _, last = name.removesuffix(".weight").rpartition(".")
    is_bare = isinstance(getattr(model.get_submodule(owner), last, None), Tensor)
    return name.removesuffix(".weight") if is_bare else name
