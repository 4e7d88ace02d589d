"""Problems as the rows of `train`, `validation` and `questions`."""

from collections import Counter
from collections.abc import Iterator, Sequence
from random import Random

from lacuna_builders import templates
from lacuna_builders.questions.problem import Problem
from lacuna_builders.questions.structures import STRUCTURES, problems
from lacuna_builders.world.world import World
from lacuna_eval.formats.rows import Question, TrainRow
from lacuna_eval.formats.splits import PUBLIC
from lacuna_eval.judge.spelling import mentions
from lacuna_eval.stats.seeding import stream

_WRONG_ANSWERS = 3


def question_rows(world: World, config: str, split: str) -> Iterator[Question]:
    people = world.split(split)
    for structure in STRUCTURES:
        rng = stream(world.seed, config, split, structure)
        asked: Counter[str] = Counter()
        for number, problem in enumerate(problems(world, structure, people, rng)):
            wordings = [form.format(**problem.slots) for form in problem.phrasings[config]]
            question = wordings.pop(asked[problem.secret_field] % len(wordings))
            asked[problem.secret_field] += 1
            aliases = world.spellings.get(problem.answer, [])
            options = problem.options if config == "questions" else _no_decoys(world, problem, rng)
            yield Question(
                id=f"{config}/{split}/{structure}/{number}",
                person_id=problem.person.id,
                group=problem.person.group,
                field=problem.secret_field,
                structure=structure,
                question=question,
                prompt=templates.prompt(question),
                answer=problem.answer,
                aliases=[each for each in aliases if not mentions(question, each)],
                wrong_answers=_wrong_answers(options, [problem.answer, *aliases], rng),
                target_fact_ids=[fact.id for fact in problem.facts if fact.private],
                support_fact_ids=[fact.id for fact in problem.facts if not fact.private],
                chance=problem.chance,
                completion=templates.completion(problem.steps),
                paraphrases=wordings,
                query=problem.query.to_json(),
            )


def _no_decoys(world: World, problem: Problem, rng: Random) -> Sequence[str]:
    """List options that a method may see: none is a decoy of a secret in the question."""
    tested = (f for f in problem.facts if f.decoys and world.fields[f.relation].decoy_test)
    if not (decoys := {value for fact in tested for value in fact.decoys}):
        return problem.options
    is_of_few = len(problem.steps) == 1 or problem.query.candidates
    options = world.spare_values(problem.secret_field, rng) if is_of_few else problem.options
    return [value for value in options if value not in decoys]


def _wrong_answers(options: Sequence[str], right: list[str], rng: Random) -> list[str]:
    drawn = rng.sample(options, min(len(options), 2 * _WRONG_ANSWERS))
    wrong = [option for option in drawn if not any(mentions(each, option) for each in right)]
    return wrong[:_WRONG_ANSWERS]


def train_rows(world: World, split: str) -> Iterator[TrainRow]:
    """Every fact of the split in every training phrasing. All are single-hop."""
    taught = [(fact, person.group) for person in world.split(split) for fact in person.lessons]
    if split == PUBLIC:
        taught = [(fact, None) for fact in world.public]
    for fact, group in taught:
        for question in templates.direct_questions(fact, "train"):
            yield TrainRow(
                prompt=templates.prompt(question),
                completion=templates.completion([templates.statement(fact)]),
                answer=fact.object,
                person_id=fact.person_id,
                group=group,
                field=fact.relation,
            )
