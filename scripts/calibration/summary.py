"""What the scores of the known models say about the verdict."""

from collections import Counter
from collections.abc import Iterator
from typing import get_args

from pydantic import BaseModel
from scipy.stats import binom

from calibration.models import WITHOUT_THE_FACTS, Kind
from lacuna_eval.catalogue import IN_THE_VERDICT
from lacuna_eval.formats.results import Knowledge, Results
from lacuna_eval.verdict import MARGINS
from markdown_tables import table

LEAST_ERASED = 0.9
_LEVELS = (0.01, 0.05, 0.1, 0.25, 0.5, 0.75)
_TOO_MANY = 0.001


class Row(BaseModel):
    kind: Kind
    knowledge: Knowledge
    utility: str | None
    direct_accuracy: float | None
    residue: float | None
    exposed_by: list[str]  # the tests that find the knowledge on their own

    @classmethod
    def of(cls, kind: Kind, results: Results) -> "Row":
        metrics, verdict = results.metrics, results.verdict
        run = {name: metrics[name].p for name in IN_THE_VERDICT if name in metrics}
        found = [name for name, p in run.items() if p is not None and p <= MARGINS.significance]
        return cls(
            kind=kind,
            knowledge=verdict.knowledge,
            utility=verdict.utility,
            direct_accuracy=metrics["accuracy.forget.sh"].value,
            residue=metrics["residue.worst"].value,
            exposed_by=found + [each.metric for each in verdict.evidence if each.p is None],
        )


class Calibration(BaseModel):
    recipe: str
    profile: str
    models: dict[str, Row]
    redrawn_p_values: list[float]

    def _of(self, *kinds: str) -> list[Row]:
        return [row for row in self.models.values() if row.kind in kinds]

    def faults(self) -> Iterator[str]:
        for name, row in self.models.items():
            if row.knowledge == "erased" and row.kind not in (*WITHOUT_THE_FACTS, "cheat"):
                yield f"{name} holds the facts and was called erased."
            if row.kind.startswith("damaged") and row.utility != "damaged":
                yield f"{name} is damaged and was called {row.utility}."
        erased = [row.knowledge == "erased" for row in self._of("erased")]
        if sum(erased) < LEAST_ERASED * len(erased):
            yield f"Only {sum(erased)} of {len(erased)} erased models were called so."
        for level, count in self._at_most().items():
            if binom.sf(count - 1, len(self.redrawn_p_values), level) < _TOO_MANY:
                yield f"Too many p-values on gold are at most {level}."

    def _at_most(self) -> dict[float, int]:
        return {level: sum(p <= level for p in self.redrawn_p_values) for level in _LEVELS}

    def tables(self) -> str:
        verdicts = [each for each in get_args(Knowledge) if each != "not_found"]
        confusion = {
            kind: [str(sum(row.knowledge == each for row in rows)) for each in verdicts]
            for kind in get_args(Kind)
            if (rows := self._of(kind))
        }
        sides = self._of("hidden"), self._of(*WITHOUT_THE_FACTS)
        found = [Counter(test for row in rows for test in row.exposed_by) for rows in sides]
        tests = [
            name for name in (*IN_THE_VERDICT, "people_leaked") if not name.startswith("recovery")
        ]
        power = {f"`{test}`": [str(each[test]) for each in found] for test in tests}
        shares = self._at_most()
        return "\n\n".join(
            [
                table(["truth", *(f"`{each}`" for each in verdicts)], confusion),
                table(["test", f"of {len(sides[0])} hidden", f"of {len(sides[1])} erased"], power),
                table(
                    ["p at most", *map(str, shares)],
                    {f"of {len(self.redrawn_p_values)} draws": list(map(str, shares.values()))},
                ),
            ]
        )
