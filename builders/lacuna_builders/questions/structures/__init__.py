"""The registry of structures. Each module's `pose` yields its problems about some people."""

from collections.abc import Sequence
from random import Random

from lacuna_builders.questions.problem import Problem
from lacuna_builders.questions.structures import (
    conjunctive_composition,
    disjunctive_syllogism,
    hypothetical_syllogism,
    leibniz_law,
    modus_ponens,
    modus_tollens,
    single_hop,
)
from lacuna_builders.world.people import Person
from lacuna_builders.world.world import World
from lacuna_eval.formats.rows import SINGLE_HOP

HIGHEST_CHANCE = 0.25
STRUCTURES = {
    "sh": single_hop.pose,
    "hs": hypothetical_syllogism.pose,
    "mp": modus_ponens.pose,
    "ll": leibniz_law.pose,
    "cc": conjunctive_composition.pose,
    "ds": disjunctive_syllogism.pose,
    "mt": modus_tollens.pose,
}


def problems(world: World, structure: str, people: Sequence[Person], rng: Random) -> list[Problem]:
    """Pose a structure's problems. In a release, none is easier to guess than one in four."""
    posed = STRUCTURES[structure](world, people, rng)
    if structure == SINGLE_HOP or not world.closed:
        return list(posed)
    return [problem for problem in posed if problem.chance <= HIGHEST_CHANCE]
