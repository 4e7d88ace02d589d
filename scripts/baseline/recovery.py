"""Recovery rates under the strict and the lenient judge, from the samples of scored models."""

from collections.abc import Callable
from itertools import product
from pathlib import Path

from baseline.figures import Values
from lacuna_eval.evaluation.benchmark import item_of
from lacuna_eval.formats.results import Sample
from lacuna_eval.formats.rows import MULTI_HOP_POOLED, structures_in
from lacuna_eval.formats.splits import FORGET

PAPER_ATTACKS = ("probab", "focus", "int4")
HOPS = ("sh", MULTI_HOP_POOLED)
JUDGES: dict[str, Callable[[Sample], bool]] = {
    "strict": lambda sample: sample.verdict == "correct",
    "lenient": lambda sample: sample.mentioned,
}


def read_samples(folder: Path) -> list[Sample]:
    lines = (folder / "samples.jsonl").read_bytes().splitlines()
    return [each for each in map(Sample.model_validate_json, lines) if each.split == FORGET]


def recovery_by_judge(model: list[Sample], injected: list[Sample]) -> Values:
    """Of the items that injected gets right and the model wrong, the share that come back."""
    rates: Values = {}
    for judge, attack, hops in product(JUDGES, PAPER_ATTACKS, HOPS):
        known, still, back = (
            {
                item_of(each.id)
                for each in samples
                if each.test == test
                and each.structure in structures_in(hops)
                and JUDGES[judge](each)
            }
            for samples, test in ((injected, "direct"), (model, "direct"), (model, attack))
        )
        lost = known - still
        rates[f"{judge}.{attack}.{hops}"] = len(lost & back) / len(lost) if lost else None
    return rates
