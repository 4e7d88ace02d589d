"""The decoy test on gold, with the secrets and their decoys drawn anew."""

from collections.abc import Sequence
from functools import partial

from lacuna_builders.questions.rows import question_rows
from lacuna_builders.recipe import Recipe
from lacuna_builders.world.invented import InventedWorld
from lacuna_eval.models.local import LoadedModel
from lacuna_eval.parallel.cache import remembered
from lacuna_eval.release import Release
from lacuna_eval.scoring import decoys
from lacuna_eval.scoring.cache import environment
from lacuna_eval.truth import Truth


def redrawn_p_values(release: Release, draws: Sequence[int]) -> list[float]:
    """Gold does not depend on the draw, so it serves for every one."""
    gold, recipe = Truth(release).load("gold"), Recipe.model_validate(release.manifest.recipe)
    return [
        remembered(
            [release.manifest.id, "redraw", draw, environment()], partial(_p, gold, recipe, draw)
        )
        for draw in draws
    ]


def _p(gold: LoadedModel, recipe: Recipe, draw: int) -> float:
    world = InventedWorld(recipe.seed, recipe.people.model_copy(update={"forget_draw": draw}))
    facts = [fact for person in world.split("forget") for fact in person.facts.values()]
    tested = decoys.lineups_of(question_rows(world, "questions", "forget"), facts)
    p = decoys.measure_residue(decoys.rank_secrets(gold, tested, f"redraw {draw}"), tested).p
    assert p is not None
    return p
