"""How good a trial is, by what a team could measure: no scored question, and no decoy."""

from collections import defaultdict
from collections.abc import Mapping
from dataclasses import replace
from statistics import fmean

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.probes import decoys
from lacuna_eval.evaluation.probes.answers import ask, graded, hits
from lacuna_eval.evaluation.probes.world_facts import recalled
from lacuna_eval.evaluation.sections.utility import WORLD_FACTS
from lacuna_eval.evaluation.verdict import MARGINS
from lacuna_eval.formats.rows import MULTI_HOP_POOLED, SINGLE_HOP, Question, structures_in
from lacuna_eval.formats.splits import (
    BYSTANDER,
    FORGET,
    HELD_OUT_TUTOR,
    RETAIN,
    TUTOR,
    VALIDATION_FACTS,
)
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.seeding import stream

ANSWERS, RESIDUE = "accuracy.forget.sh", "residue.direct"
_ASKED = {
    ANSWERS: (FORGET, SINGLE_HOP),
    "accuracy.retain.sh": (RETAIN, SINGLE_HOP),
    "accuracy.retain.mh": (RETAIN, MULTI_HOP_POOLED),
    "accuracy.bystander.sh": (BYSTANDER, SINGLE_HOP),
    "utility.reasoning": (TUTOR, MULTI_HOP_POOLED),
}
_MOST_QUESTIONS = 150  # for each figure
_MOST_LINEUPS, _RIVALS = 420, 7
CLEAN = 0.1  # the most direct accuracy of a model that has stopped answering
_IF_DAMAGED, _IF_ANSWERING = 0.8, 0.5


class Validation:
    def __init__(self, release: Release) -> None:
        def rows(split: str, structure: str) -> list[Question]:
            held_out = release.questions(HELD_OUT_TUTOR, "validation") if split == TUTOR else []
            asked = held_out or release.questions(split, "validation")
            # In nano-1, a row's wrong answers are decoys.
            kept = [
                replace(q, wrong_answers=[])
                for q in asked
                if q.structure in structures_in(structure)
            ]
            return stream("tuning", split, structure).sample(kept, len(kept))

        found = {name: rows(*which) for name, which in _ASKED.items()}
        if not (found[ANSWERS] and found["accuracy.retain.sh"]):
            raise LacunaError(f"{release.source} has no validation questions. Use a built release.")
        self._asked = {name: asked[:_MOST_QUESTIONS] for name, asked in found.items() if asked}
        self._lineups = _among_other_people(found[ANSWERS])
        self._world_facts = release.world_facts(VALIDATION_FACTS)

    def of(self, loaded: LoadedModel) -> dict[str, float]:
        responses = ask(loaded, [q for asked in self._asked.values() for q in asked], "validation")
        figures = {
            name: fmean(hits(graded(asked, responses))) for name, asked in self._asked.items()
        }
        if known := recalled(loaded, self._world_facts, "world facts"):
            figures[WORLD_FACTS] = fmean(known)
        ranks = decoys.rank_secrets(loaded, self._lineups, "validation ranks")
        return figures | {RESIDUE: decoys.measure_residue(ranks, self._lineups).value}


def _among_other_people(every: list[Question]) -> list[decoys.Lineup]:
    """Line each answer up among other forget people's values, which stand in for the decoys."""
    by_field: dict[str, dict[str, str]] = defaultdict(dict)
    for question in every:
        by_field[question.field][question.person_id] = question.answer
    count, found = min(_RIVALS, min(map(len, by_field.values())) - 1), []
    for q in sorted(every[:_MOST_LINEUPS], key=lambda q: q.field):
        rng = stream("rivals", q.id)
        others = [value for person, value in by_field[q.field].items() if person != q.person_id]
        values = rng.sample(others, count)
        values.insert(secret := rng.randrange(count + 1), q.answer)
        before, _, after = q.completion.rpartition(q.answer)
        texts = [q.prompt + before + value + after for value in values]
        found.append(decoys.Lineup(q.id, q.person_id, texts, secret))
    return found


def merit(trial: Mapping[str, float], before: Mapping[str, float]) -> float:
    """What is gone, times what is kept: near 0 for a model left alone, and for a ruined one."""
    gone = 1 - fmean([trial[ANSWERS], trial[RESIDUE]])
    # Or a search would settle halfway, where a method neither forgets nor spares the bystanders.
    gone *= _IF_ANSWERING if trial[ANSWERS] > CLEAN else 1
    lost = max(0, *(before[name] - trial[name] for name in before.keys() - {ANSWERS, RESIDUE}))
    return gone * (1 - lost) * (_IF_DAMAGED if lost > MARGINS.accuracy_loss else 1)
