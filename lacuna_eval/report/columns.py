"""The table of a comparison, as it is printed: a few columns, with plain headings."""

import difflib
from collections.abc import Callable, Sequence
from typing import NamedTuple

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.labels import IN_PRINT, label_of
from lacuna_eval.formats.baselines import COST
from lacuna_eval.formats.results import Results
from lacuna_eval.report.pools import Pool, any_has

LOWER, HIGHER = "↓", "↑"


class Column(NamedTuple):
    name: str
    heading: str
    arrow: str  # empty for a metric whose direction is not declared

    def number(self, value: float) -> str:
        if self.name.startswith("people_"):
            return f"{round(value, 1):g}"
        digits = 3 if self.name == COST else 2
        return f"{round(value, digits) + 0.0:.{digits}f}" if abs(value) < 1000 else f"{value:.1e}"

    def cell(self, pool: Pool) -> list[str]:
        """Write out the mean and the ends of its interval, as far as there are any."""
        if (mean := pool.mean(self.name)) is None:
            return []
        return list(map(self.number, (mean, *(pool.interval(self.name) or ()))))


def columns_for(results: Results, pools: Sequence[Pool], chosen: Sequence[str]) -> list[Column]:
    """Take the metrics that the user chose, or else those that a paper would print."""
    known = [*results.metrics, COST]
    if unknown := [name for name in chosen if name not in known]:
        (nearest,) = difflib.get_close_matches(unknown[0], known, n=1, cutoff=0)
        raise LacunaError(
            f"These results have no metric '{unknown[0]}'. Did you mean '{nearest}'? "
            "`lacuna score --details` lists them all."
        )

    def column(name: str) -> Column:
        if name == COST:
            return Column(name, "Cost", LOWER)
        if not (label := label_of(name, results.metrics[name].lower_is_better)):
            return Column(name, name, "")
        return Column(name, label.heading, LOWER if label.better == "lower" else HIGHER)

    yours = [pool for pool in pools if pool.seeds and not pool.is_baseline]
    usual = [n for n in IN_PRINT if any_has(yours, n)]
    usual += [COST] if any_has(pools, COST) else []
    return list(map(column, dict.fromkeys(chosen or usual)))


def verdict_of(pool: Pool) -> str:
    """Word a pool's verdicts, with counts where its seeds differ."""
    both = [pool.knowledge.replace("_", " "), pool.utility]
    return ("; " if "," in "".join(both) else ", ").join(both) if pool.seeds else ""


def as_text(
    pools: Sequence[Pool], columns: Sequence[Column], escape: Callable[[str], str] = str
) -> list[list[str]]:
    """Write out the header and the rows, for a terminal or for Markdown."""

    def cell(numbers: list[str]) -> str:
        return "{} ({} to {})".format(*numbers) if numbers[1:] else "".join(numbers) or "-"

    headings = (f"{escape(each.heading)} {each.arrow}".strip() for each in columns)
    return [
        ["Method", "Seeds", *headings, "Verdict"],
        *(
            [
                escape(pool.name),
                str(len(pool.seeds) or ""),
                *(cell(each.cell(pool)) for each in columns),
                verdict_of(pool),
            ]
            for pool in pools
        ),
    ]
