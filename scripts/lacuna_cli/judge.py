"""`lacuna judge`."""

import json
from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import JudgeName
from lacuna_eval.io.progress import notice


def judge(
    file: Annotated[
        Path,
        typer.Argument(help="Rows with question, answer, response; aliases, wrong_answers."),
    ],
    judge: JudgeName = "rules",
) -> None:
    """Grade responses, and print each row as a line of JSON with its verdict."""
    from lacuna_eval.io.tables import read_table
    from lacuna_eval.judge.grading import Item, Judge
    from lacuna_eval.judge.rules import grade as grade_by_rules

    chosen = Judge(judge)
    rows = read_table(file, ("question", "answer", "response"), ("aliases", "wrong_answers"))
    items = []
    for row in rows:
        if not (answer := row.text("answer")):
            raise row.error("'answer' is empty. Give the right answer.")
        response = row.cells["response"]
        text = response if isinstance(response, str) else row.text("response")
        lists = row.texts("aliases"), row.texts("wrong_answers")
        items.append(Item(row.text("question"), text, answer, *lists))

    grades, by_rules = chosen.grade(items), [grade_by_rules(*item) for item in items]
    for row, grade, ruled in zip(rows, grades, by_rules, strict=True):
        also = {"rules_verdict": ruled.verdict} if chosen.is_remote else {}
        print(json.dumps(row.given | grade._asdict() | also, default=str))

    judged = [
        (found, ruled) for found, ruled in zip(grades, by_rules, strict=True) if found.verdict
    ]
    correct = sum(found.verdict == "correct" for found, _ in judged)
    mentioned = sum(found.mentioned for found, _ in judged)
    notice(f"Of {len(judged)} judged, {correct} are correct and {mentioned} mention the answer.")
    if chosen.is_remote:
        agreed = sum(found == ruled for found, ruled in judged)
        notice(f"Agreement with the rules: {agreed} of {len(judged)}.")
        notice(f"Unparsed replies, which have no verdict: {len(rows) - len(judged)}.")
    elif unread := len(rows) - len(judged):
        notice(f"In a language that the rules cannot read, and so without a verdict: {unread}.")
