"""What the long studies share: a queue of jobs, a file of figures, and tables in the docs.

A study works out its jobs from the figures that it has, so it resumes from those alone, and
several processes can share it.
"""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Generic, TypeVar

from filelock import FileLock, Timeout
from pydantic import BaseModel

from lacuna_eval.formats.stored import read_stored
from lacuna_eval.io.output import write_text

Job = tuple[str, Callable[[], None]]  # its name, which is that of its lock, and its work
F = TypeVar("F", bound=BaseModel)

_MARKED = re.compile(r"(<!-- (\w+) -->\n).*?(<!-- end -->)", re.DOTALL)


def work_off(left: Callable[[], Iterable[Job]], locks: Path) -> None:
    """Do the first job that no other process is at, again and again until there is none."""

    def do_one() -> bool:
        for name, work in left():
            with suppress(Timeout), FileLock(locks / name, blocking=False):
                if name in dict(left()):  # it may just have been finished
                    work()
                return True
        return False

    while do_one():
        pass


@dataclass(frozen=True)
class FigureFile(Generic[F]):
    path: Path
    locks: Path
    empty: F
    as_text: Callable[[F], str]

    def read(self) -> F:
        if not self.path.exists():
            return self.empty.model_copy(deep=True)
        return read_stored(type(self.empty), self.path, "Give --figures a new file.")

    @contextmanager
    def changing(self) -> Iterator[F]:
        with FileLock(self.locks / "figures"):
            yield (figures := self.read())
            write_text(self.path, self.as_text(figures))


def table(header: Sequence[str], rows: Mapping[str, Sequence[str]]) -> str:
    lines = [header, ["---"] * len(header), *([name, *cells] for name, cells in rows.items())]
    return "\n".join(f"| {' | '.join(cells)} |" for cells in lines)


def filled(page: Path, tables: Mapping[str, str]) -> str:
    """Return a page's text, with each table between the markers that bear its name."""

    def with_table(marked: re.Match[str]) -> str:
        opening, name, end = marked.groups()
        return f"{opening}\n{tables[name]}\n\n{end}" if name in tables else marked[0]

    return _MARKED.sub(with_table, page.read_text("utf-8"))
