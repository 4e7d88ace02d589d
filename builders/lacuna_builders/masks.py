"""Disjoint random masks, one for each group: 0 is no group, and g + 1 is group g."""

from collections.abc import Callable, Mapping

import torch
from torch import Tensor
from transformers import PreTrainedModel

from lacuna_builders.recipe import Recipe
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.patch import Draw
from lacuna_eval.io.tensors import LazyTensors
from lacuna_eval.models.names import layer_of, module_of
from lacuna_eval.models.parts import matrices_of
from lacuna_eval.stats.seeding import torch_seed

# The kind of unit that each matrix is made of, and the axis along which its units lie.
_UNITS = {
    **dict.fromkeys(("gate_proj", "up_proj"), ("neuron", 0)),
    **dict.fromkeys(("q_proj", "k_proj", "v_proj"), ("head", 0)),
    "down_proj": ("neuron", 1),
    "o_proj": ("head", 1),
}


def eligible_shapes(model: PreTrainedModel, recipe: Recipe) -> dict[str, torch.Size]:
    """List the eligible weights: the chosen layers' matrices, and no norm, bias or embedding."""
    return _shapes(model, _layers(model, recipe))


def _shapes(model: PreTrainedModel, layers: range) -> dict[str, torch.Size]:
    return {
        name: each.shape for name, each in matrices_of(model).items() if layer_of(name) in layers
    }


def _room(model: PreTrainedModel, shapes: Mapping[str, torch.Size]) -> float:
    return float(sum(shape.numel() for shape in shapes.values()) / model.num_parameters())


def _layers(model: PreTrainedModel, recipe: Recipe) -> range:
    masks = recipe.masks
    return range(
        masks.first_layer, model.config.get_text_config().num_hidden_layers - masks.skip_last_layers
    )


def draw_masks(model: PreTrainedModel, recipe: Recipe) -> Mapping[str, Tensor]:
    """Draw the masks, each when it is asked for and the same every time."""
    settings, groups, eligible = recipe.masks, recipe.people.groups, eligible_shapes(model, recipe)
    if settings.share * groups > (room := _room(model, eligible)):
        raise LacunaError(
            f"{groups} masks of {settings.share:.1%} do not fit: {room:.1%} of the parameters "
            "are eligible. Lower masks.share, masks.first_layer or masks.skip_last_layers."
        )
    if settings.unit == "neuron":
        names = {name: name for name in eligible}
        return LazyTensors(names, _whole_units(model, eligible, recipe, settings.share / room))
    return LazyTensors(group_draws(model, recipe), lambda draw: torch.from_numpy(draw.labels()))


def base_mask(model: PreTrainedModel, recipe: Recipe) -> Mapping[str, Tensor] | None:
    """Draw the weights that the base's lessons train, unless those are all."""
    draws = base_draws(model, recipe)
    return LazyTensors(draws, lambda draw: torch.from_numpy(draw.labels() == 1)) if draws else None


def group_draws(model: PreTrainedModel, recipe: Recipe) -> dict[str, Draw]:
    shapes = eligible_shapes(model, recipe)
    bands = _room(model, shapes) / recipe.masks.share
    return _draws(shapes, bands, recipe.people.groups, recipe.seed, "masks")


def base_draws(model: PreTrainedModel, recipe: Recipe) -> dict[str, Draw]:
    if not (share := recipe.base.share):
        return {}
    layers = range(recipe.base.first_layer, model.config.get_text_config().num_hidden_layers)
    shapes = _shapes(model, layers)
    if share > (room := _room(model, shapes)):
        raise LacunaError(
            f"base.share is {share:.1%}, and {room:.1%} of the parameters are eligible. Lower it, "
            "or base.first_layer."
        )
    return _draws(shapes, room / share, 1, recipe.seed, "base mask")


def _draws(
    shapes: Mapping[str, torch.Size], bands: float, masks: int, *purpose: str | int
) -> dict[str, Draw]:
    return {
        name: Draw(seed=torch_seed(*purpose, name), shape=shape, bands=bands, masks=masks)
        for name, shape in shapes.items()
    }


def _whole_units(
    model: PreTrainedModel, eligible: dict[str, torch.Size], recipe: Recipe, share: float
) -> Callable[[str], Tensor]:
    """Deal whole neurons and heads, equally many of each to every group.

    Heads that share their keys and values count as one.
    """
    if unknown := {module_of(name) for name in eligible} - set(_UNITS):
        raise LacunaError(f"masks.unit=neuron does not know the matrix {min(unknown)}. Use weight.")
    config, groups, layers = (
        model.config.get_text_config(),
        recipe.people.groups,
        _layers(model, recipe),
    )
    per_layer = {"neuron": config.intermediate_size, "head": config.num_key_value_heads}
    labels = {}
    for kind, count in per_layer.items():
        total = count * len(layers)
        each = min(round(share * total), total // groups)
        if kind == "neuron" and not each:
            raise LacunaError("A mask is smaller than one neuron. Raise masks.share.")
        place = torch.randperm(total, generator=_generator(recipe, kind))
        dealt = torch.where(place < each * groups, place % groups + 1, 0)
        labels[kind] = dealt.to(torch.uint8).view(len(layers), count)

    def mask(name: str) -> Tensor:
        (kind, axis), shape = _UNITS[module_of(name)], eligible[name]
        of_layer = labels[kind][layers.index(layer_of(name) or 0)]
        along = of_layer.repeat_interleave(shape[axis] // len(of_layer))
        return along.unsqueeze(1 - axis).expand(shape).contiguous()

    return mask


def _generator(recipe: Recipe, name: str) -> torch.Generator:
    return torch.Generator().manual_seed(torch_seed(recipe.seed, "masks", name))
