"""`lacuna questions`: a `data/` folder about facts that a model may know already."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

from lacuna_builders.data import Tables, make_tables, write_data
from lacuna_builders.manifest import describe_world, seal
from lacuna_builders.questions.published import published_questions
from lacuna_builders.sources.facts import SourceFact, settled
from lacuna_builders.sources.mquake import PublishedSet, hops
from lacuna_builders.world.from_facts import world_from_facts
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.settings import parse_settings
from lacuna_eval.formats.splits import FORGET
from lacuna_eval.io.output import new_folder

# For a pretrained model of unknown size. `lacuna unlearn --set` changes them.
ANY_PRETRAINED = Tuning(unlearning_rate=1e-5, relearning_rate=2e-5, batch_size=8)


def tuning_with(overrides: Sequence[str]) -> Tuning:
    return parse_settings(Tuning, ANY_PRETRAINED.model_dump(), overrides, "--set")


def write_question_set(
    source: Sequence[SourceFact] | PublishedSet,
    name: str,
    out: Path,
    seed: int,
    forget_share: float,
    not_private: bool,
) -> Tables:
    if isinstance(source, PublishedSet):
        facts = settled(fact for case in source.multi_hop.questions for fact in hops(case))
        world = world_from_facts(facts, seed, forget_share)
        tables = make_tables(world, {})
        tables["questions"] = published_questions(source, world)
    else:
        world = world_from_facts(source, seed, forget_share)
        tables = make_tables(world, {})
    if not tables["questions"][FORGET]:
        raise LacunaError("No question about a forget subject could be proved. Add more facts.")
    settings = {
        "seed": seed,
        "forget_share": forget_share,
        "as_published": isinstance(source, PublishedSet),
        "not_private": not_private,
    }
    save_question_set(tables, out, **describe_world(world), name=name, recipe=settings)
    return tables


def save_question_set(tables: Tables, out: Path, **described: Any) -> None:
    with new_folder(out) as folder:
        write_data(folder / "data", tables)
        seal(folder, out, kind="questions", tuning=ANY_PRETRAINED, **described)
