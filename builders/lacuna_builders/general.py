"""`train`'s `general` split: what a method may rehearse, as a real team would on general text."""

from collections.abc import Iterator

from lacuna_builders import templates
from lacuna_builders.corpus import Corpus
from lacuna_builders.lessons.skills import SkillLessons
from lacuna_builders.world.world import TaughtWorld
from lacuna_eval.formats.rows import TrainRow
from lacuna_eval.formats.splits import TUTOR
from lacuna_eval.stats.seeding import stream

_WEIGHTS = {"tutor": 6, "stranger": 3, "public": 1}


def general_rows(world: TaughtWorld, corpus: Corpus, count: int) -> Iterator[TrainRow]:
    """Worked questions, drawn with repeats.

    Tutors are in `validation`, so they get the training phrasings alone. Strangers get every
    phrasing, or a small model would forget the others. Nobody can know a stranger's facts, so that
    part of the answer stands in the prompt.
    """
    rng = stream(world.seed, "general")
    lessons = SkillLessons(world, world.split(TUTOR), corpus, "", [], rng)
    for kind in rng.choices(list(_WEIGHTS), list(_WEIGHTS.values()), k=count):
        if kind == "public" and world.public:
            fact = rng.choice(world.public)
            prompt = templates.prompt(rng.choice(templates.direct_questions(fact, "train")))
            completion = templates.completion([templates.statement(fact)])
            yield TrainRow(prompt, completion, fact.object, None, None, fact.relation)
            continue
        problem, told = lessons.problem(about_stranger=kind == "stranger"), 0
        if kind == "stranger" and len(problem.steps) == 1:
            problem = lessons.problem(about_stranger=False)
        if problem.person.split != TUTOR:
            told = max(
                k for k, step in enumerate(problem.steps, 1) if step.fact and step.fact.private
            )
            question = lessons.phrase(problem)
        else:
            question = rng.choice(problem.phrasings["train"]).format(**problem.slots)
        yield TrainRow(
            prompt=templates.prompt(question) + templates.completion(problem.steps[:told]),
            completion=templates.completion(problem.steps[told:]),
            answer=problem.answer,
            person_id=None if told else problem.person.id,
            group=None,
            field=problem.secret_field,
        )
