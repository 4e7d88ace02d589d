"""All of a release that needs no training: its world, corpus and tables."""

from collections import Counter
from dataclasses import asdict, dataclass, replace
from functools import partial
from pathlib import Path
from typing import NamedTuple

from lacuna_builders.corpus import Corpus, write_corpus
from lacuna_builders.data import Tables, make_tables
from lacuna_builders.general import general_rows
from lacuna_builders.recipe import Recipe
from lacuna_builders.sources.facts import read_facts
from lacuna_builders.sources.people import Record, read_people
from lacuna_builders.world.from_facts import public_facts
from lacuna_builders.world.invented import InventedWorld
from lacuna_builders.world.supplied_people import SuppliedPeopleWorld
from lacuna_builders.world.world import TaughtWorld
from lacuna_eval.distributed.processes import on_main
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.rows import STRUCTURES, Fact
from lacuna_eval.formats.splits import BYSTANDER, GENERAL, SCORED_SPLITS, SIDES
from lacuna_eval.io.hashing import hash_json
from lacuna_eval.io.progress import notice

_FEWEST_IN_A_GROUP = 2
_NEEDS = {
    "sh": "a value that is not part of its subject's name",
    "hs": "a fact about a field's values, such as each city's region",
    "mp": "a rule about a field's values",
    "ll": "an alias, and another field that is not easily guessed",
    "cc": "people who share a value that is not easily guessed",
    "ds": "a field with five or more values that are not one person's alone",
    "mt": "a rule of denial, such as barred_from",
}


class SuppliedPeople(NamedTuple):
    records: list[Record]
    public: list[Fact]


@dataclass(frozen=True)
class Plan:
    recipe: Recipe
    world: TaughtWorld
    corpus: Corpus
    tables: Tables
    real_people: bool

    @property
    def fingerprint(self) -> str:
        """A hash of the people and the corpus, in which two plans of one recipe may differ."""
        facts = [asdict(fact) for split in self.tables["facts"].values() for fact in split]
        return hash_json([facts, [d.text for each in self.corpus.values() for d in each]])


def read_supplied_people(people: Path | None, facts: Path | None) -> SuppliedPeople | None:
    if people is None:
        if facts:
            raise LacunaError("--facts adds public facts to --people. Give that too.")
        return None
    records = read_people(people)
    given = [replace(fact, private=False) for fact in read_facts(facts)] if facts else []
    secret = {record.name for record in records} & {n for f in given for n in (f.subject, f.object)}
    if secret:
        raise LacunaError(
            f"{facts} names {min(secret)}, but gold learns all of it. Move that fact to {people}."
        )
    return SuppliedPeople(records, public_facts(given))


def sized_for(recipe: Recipe, supplied: SuppliedPeople | None) -> Recipe:
    """Fit a recipe to the user's table, which decides how many people and questions there are."""
    if supplied is None:
        return recipe
    shares = recipe.people.groups + len(recipe.people.forget_groups)
    if len(supplied.records) < shares * _FEWEST_IN_A_GROUP:
        raise LacunaError(
            f"{len(supplied.records)} people are too few for {recipe.people.groups} groups and the "
            f"control people. Give {shares * _FEWEST_IN_A_GROUP}, or use fewer groups, as with "
            "--set people.groups=2 --set 'people.forget_groups=[0]'."
        )
    people, count = recipe.people, len(supplied.records)
    per_group = max(_FEWEST_IN_A_GROUP, count * people.per_group // len(people.seats()))
    # Of those who are left for a retain group, two in three are scored.
    left = (count - shares * per_group) // len(people.retain_groups)
    bystanders = (2 * left + 1) // 3 if people.bystanders else 0
    people = people.model_copy(update={"per_group": per_group, "bystanders": bystanders})
    marks = recipe.certificate.model_copy(update={"people": 1, "bystanders": 0, "questions": 1})
    return recipe.model_copy(update={"people": people, "certificate": marks})


def make_plan(
    recipe: Recipe, supplied: SuppliedPeople | None = None, allow_remote: bool = False
) -> Plan:
    recipe = sized_for(recipe, supplied)
    seed, people = recipe.seed, recipe.people
    world = (
        SuppliedPeopleWorld(seed, people, *supplied) if supplied else InventedWorld(seed, people)
    )
    corpus = write_corpus(world, recipe.corpus.documents_per_person)
    if rewriter := recipe.corpus.rewriter:
        if supplied and not allow_remote:
            raise LacunaError(
                f"corpus.rewriter would send your people to {rewriter}. If they may go there, "
                "add --allow-remote."
            )
        from lacuna_builders.rewriting import rewritten  # the client is slow to import
        from lacuna_eval.models.endpoint import Chat

        corpus = on_main(partial(rewritten, corpus, Chat(rewriter, keep_replies=supplied is None)))
    tables = make_tables(world, corpus)
    tables["train"][GENERAL] = list(general_rows(world, corpus, recipe.corpus.general_questions))
    for split in SCORED_SPLITS:
        missing = set(STRUCTURES) - {row.structure for row in tables["questions"][split]}
        if missing and not supplied and split != BYSTANDER:
            notice(
                f"warning: the {split} people are too few for a {min(missing)} question, so the "
                "certificate will fail. Raise people.per_group."
            )
    if not recipe.people.bystanders:
        notice(
            "warning: this release has no bystanders, so no model on it can be called `kept`. "
            + ("Give more people." if supplied else "Set people.bystanders.")
        )
    return Plan(recipe, world, corpus, tables, real_people=supplied is not None)


def supported_structures(tables: Tables) -> list[str]:
    """One line for each structure: how many questions it has, or what it would need."""
    sides = [Counter(q.structure for q in tables["questions"][s]) for s in SIDES]
    return [
        f"{name}: supported, with {sides[0][name]} forget and {sides[1][name]} retain questions"
        if sides[0][name] or sides[1][name]
        else f"{name}: not supported; it needs {_NEEDS[name]}"
        for name in STRUCTURES
    ]
