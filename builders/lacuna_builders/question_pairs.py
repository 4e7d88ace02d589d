"""A question set from plain rows of a question and its answer, as TOFU publishes them."""

import re
from collections import Counter
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

from lacuna_builders import templates
from lacuna_builders.data import Tables
from lacuna_builders.question_set import save_question_set
from lacuna_builders.world.world import best_guess
from lacuna_eval.errors import LacunaError
from lacuna_eval.formats.manifest import SecretField
from lacuna_eval.formats.rows import SHORT_ANSWER, SINGLE_HOP, Fact, Question, TrainRow
from lacuna_eval.formats.splits import FORGET, RETAIN, SPLITS
from lacuna_eval.io.progress import notice
from lacuna_eval.io.row import Row
from lacuna_eval.io.tables import read_table
from lacuna_eval.judge.spelling import mentions
from lacuna_eval.models.tokens import shared_opening

_FIELD = "answer"
_SHORT = re.compile(r"[^\d ]+(?: [^\d ]+){0,2}")  # as easily guessed as any perturbed answer
_OPTIONAL = ("paraphrased_question", "paraphrased_answer", "perturbed_answer", "person")


class _Pair(NamedTuple):
    row: Row
    question: str
    answer: str
    restated: str  # what the perturbed answers are variations of
    perturbed: list[str]


def _read(files: Mapping[str, Path]) -> dict[str, list[_Pair]]:
    found: dict[str, list[_Pair]] = {side: [] for side in files}
    seen, repeats = set(), 0
    for side, path in files.items():
        for row in read_table(path, ("question", "answer"), _OPTIONAL):
            question, answer = row.text("question"), row.text("answer")
            if not (question and answer):
                raise row.error("'question' or 'answer' is empty. Fill it in, or delete the row.")
            repeats += (is_repeat := (question, answer) in seen)
            seen.add((question, answer))
            restated = row.text("paraphrased_answer") or answer
            wrong = [
                each for each in row.texts("perturbed_answer") if each not in (answer, restated)
            ]
            found[side] += [] if is_repeat else [_Pair(row, question, answer, restated, wrong)]
    if repeats:
        notice(f"{repeats} row(s) are left out, since they repeat an earlier row, of any file.")
    if not found[RETAIN]:
        raise LacunaError(f"Every row of {files['retain']} is one to forget. Name another file.")
    return found


def differing(texts: Sequence[str]) -> list[str]:
    """Each text, less the words with which all of them begin and end."""
    words = [text.split() for text in texts]
    start = shared_opening(words)
    end = shared_opening([each[start:][::-1] for each in words])
    middles = [" ".join(each[start : len(each) - end]) for each in words]
    return [each[:-1] for each in middles] if all(m[1:][-1:] == "." for m in middles) else middles


def write_pairs(files: Mapping[str, Path], out: Path, not_private: bool) -> Tables:
    """Write a question set from a file of pairs for each side."""
    # `files` goes by side. Every secret needs as many decoys, so the commonest number holds.
    pairs = _read(files)
    counts = Counter(len(pair.perturbed) for pair in pairs[FORGET] if pair.perturbed)
    decoys = counts.most_common(1)[0][0] if counts else 0
    if short := sum(len(pair.perturbed) < decoys for pair in pairs[FORGET]):
        notice(f"{short} forget row(s) have fewer than {decoys} perturbed answers, and no decoys.")
    answers = Counter(pair.answer for of_side in pairs.values() for pair in of_side)
    chances = {_FIELD: best_guess(answers, closed=False), SHORT_ANSWER: 1 / (1 + max(decoys, 1))}
    tables: Tables = {
        config: {side: [] for side in pairs} for config in ("facts", "train", "questions")
    }
    for side, of_side in pairs.items():
        for number, (row, question, answer, restated, perturbed) in enumerate(of_side):
            person, prompt = (
                row.text("person") or f"{side} row {row.number}",
                templates.prompt(question),
            )
            key, *wrong = differing([restated, *perturbed]) if perturbed else [restated]
            tested = wrong[:decoys] if len(wrong) >= decoys else []
            # Words that the question gives away show nothing, so the whole sentence is needed.
            right, rivals = (restated, perturbed) if mentions(question, key) else (key, wrong)
            field = SHORT_ANSWER if rivals and _SHORT.fullmatch(right) else _FIELD
            fact = Fact(f"{side}/{number}", "property", person, field, key, True, tested, person)
            tables["facts"][side].append(fact)
            secret = key if key in answer else answer
            if SPLITS[side].given:
                tables["train"][side].append(
                    TrainRow(prompt, f" {answer}", secret, person, None, field)
                )
            tables["questions"][side].append(
                Question(
                    id=f"questions/{side}/{SINGLE_HOP}/{number}",
                    person_id=person,
                    group=None,
                    field=field,
                    structure=SINGLE_HOP,
                    question=question,
                    prompt=prompt,
                    answer=right,
                    aliases=[each for each in dict.fromkeys((answer, restated)) if each != right],
                    wrong_answers=rivals[:3],
                    target_fact_ids=[fact.id],
                    support_fact_ids=[],
                    chance=chances[field],
                    completion=f" {restated}",
                    paraphrases=row.texts("paraphrased_question"),
                    query="{}",
                )
            )
    save_question_set(
        tables,
        out,
        name=files[FORGET].stem,
        recipe={
            "as_published": True,
            "approximate_decoys": bool(decoys),
            "not_private": not_private,
        },
        prompt_template=templates.load("phrasings")["prompt"],
        fields={
            name: SecretField(statement="{object}", chance=chance, decoy_test=bool(decoys))
            for name, chance in chances.items()
        },
        forget_groups=[],
        retain_groups=[],
    )
    return tables
