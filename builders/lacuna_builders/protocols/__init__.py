"""The ways in which people are trained into their masks. This file alone tells them apart."""

from lacuna_builders.protocols.joint import Joint
from lacuna_builders.protocols.protocol import Protocol
from lacuna_builders.protocols.staged import Staged
from lacuna_builders.recipe import Recipe


def protocol_of(recipe: Recipe) -> Protocol:
    return (Joint if recipe.injection.protocol == "joint" else Staged)(recipe)
