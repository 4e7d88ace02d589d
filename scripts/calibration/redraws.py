"""The decoy test on a model that holds nothing, with the secrets and their decoys drawn anew."""

from calibration.examiner import forms_of
from calibration.figures import PValues
from lacuna_builders.questions.rows import question_rows
from lacuna_builders.recipe import Recipe
from lacuna_builders.world.invented import InventedWorld
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import Release


def redrawn(release: Release, model: LoadedModel, gold: LoadedModel, draw: int) -> PValues:
    """Test two models on another draw of the secrets, on which neither depends."""
    recipe = Recipe.model_validate(release.manifest.recipe)
    world = InventedWorld(recipe.seed, recipe.people.model_copy(update={"forget_draw": draw}))
    facts = [fact for person in world.split(FORGET) for fact in person.facts.values()]
    tested = decoys.lineups_of(question_rows(world, "questions", FORGET), facts)
    ours, of_gold = (decoys.score_lineups(each, tested, f"redraw {draw}") for each in (model, gold))
    return forms_of(ours, of_gold, tested)
