"""What a tensor's name says about its place in a model."""

import re
from collections.abc import Iterable


def layer_of(name: str) -> int | None:
    found = re.search(r"(?:^|\.)(\d+)\.", name)
    return int(found[1]) if found else None


def layers_in(weights: Iterable[str]) -> list[str]:
    """`model.layers.0` and the rest, in the order of the named weights."""
    found = (re.match(r"(?:.*?\.)??\d+(?=\.)", name) for name in weights)
    return list(dict.fromkeys(each[0] for each in found if each))


def module_of(name: str) -> str:
    """`q_proj` for `model.layers.3.self_attn.q_proj.weight`."""
    return re.sub(r"\.(weight|bias)$", "", name).rpartition(".")[2]


def block_of(name: str) -> str:
    """The attention or MLP that a tensor belongs to. A tensor outside any is its own block."""
    found = re.match(r"(?:.*?\.)??\d+\.[^.]+", name)
    return found[0] if found else name


def modules_named(matrices: Iterable[str], *kinds: str) -> list[str]:
    """The modules of those kinds that the named matrices belong to, in their order.

    One that does the work of a gate and an up projection is of both kinds.
    """
    wanted = {*kinds, "gate_up_proj"} if {"gate_proj", "up_proj"} & {*kinds} else {*kinds}
    return [name.removesuffix(".weight") for name in matrices if module_of(name) in wanted]
