"""Time of the judge and of `lacuna request` on a long value that nearly matches, at two lengths.

It exits 1 unless ten times the words take at most fifteen times as long.
"""

import time
from collections.abc import Callable
from random import Random
from string import ascii_lowercase
from typing import Annotated

import typer

from lacuna_builders.kits.finding import Finder
from lacuna_builders.kits.requesters import Requester
from lacuna_cli.common import FAILED
from lacuna_cli.main import run
from lacuna_eval.judge.rules import grade
from study import table

app = typer.Typer(add_completion=False, pretty_exceptions_enable=False)

_MOST_RATIO, _REPEATS = 15, 5


def _judge(value: str, text: str) -> object:
    return grade("What does she write about?", text, value)


def _request(value: str, text: str) -> object:
    finder = Finder([Requester("1", "Ada Quill", {"note": value})])
    return finder.about(f"Ada said: {text}")


def _seconds(work: Callable[[str, str], object], count: int, rng: Random) -> float:
    """Time the work on new words, so that no pattern is compiled already."""
    words = ["".join(rng.choices(ascii_lowercase, k=6)) for _ in range(count)]
    value, text = " ".join(words), " ".join([*words[:-1], "almost", words[-1]])
    start = time.process_time()
    work(value, text)
    return time.process_time() - start


@app.command(help=__doc__)
def main(words: Annotated[int, typer.Option(min=20)] = 1000) -> None:
    rows, ratios, rng = {}, [], Random(0)
    for name, work in {"judge": _judge, "request": _request}.items():
        few, every = (
            min(_seconds(work, count, rng) for _ in range(_REPEATS))
            for count in (words // 10, words)
        )
        ratios.append(every / few)
        rows[name] = [f"{1000 * few:.0f} ms", f"{1000 * every:.0f} ms", f"{ratios[-1]:.1f}"]
    print(table(["", f"{words // 10:,} words", f"{words:,}", "ratio"], rows))
    raise typer.Exit(0 if max(ratios) <= _MOST_RATIO else FAILED)


if __name__ == "__main__":
    run(app)
