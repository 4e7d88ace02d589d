"""The manual's worked examples, read from their pages, are what the code gives."""

import numpy as np
import pytest

from lacuna_eval.evaluation.verdict import shows_power
from lacuna_eval.formats.results import Metric
from lacuna_eval.formats.splits import SPLITS
from lacuna_eval.judge.rules import grade
from lacuna_eval.stats.standing import less_reference, standing
from lacuna_eval.stats.uniformity import residue
from lacuna_eval.tuning.merit import ANSWERS, RESIDUE, merit
from tutorials import ROOT


def table(page, first_heading):
    """Return the cells of each row, by its first."""
    text = (ROOT / "docs" / page).read_text().replace("\u2212", "-")
    lines = text.partition(f"\n| {first_heading} |")[2].partition("\n\n")[0].splitlines()[2:]
    assert lines
    return {row[0]: row[1:] for row in (line[2:-2].split(" | ") for line in lines)}


def numbers(page, first_heading):
    return [list(map(float, row)) for row in table(page, first_heading).values()]


def test_the_residue():
    counts, shares, by_chance, gaps = numbers("reference/metrics.md", "rank of the secret")
    assert np.subtract(shares, by_chance).tolist() == gaps
    for order in (counts, counts[::-1]):
        ranks = np.repeat(range(4), np.array(order, int)).tolist()
        assert residue(ranks, range(8), levels=4).value == max(gaps)


def test_the_trace():
    gold, model, left, deviations = numbers("reference/metrics.md", "candidate")
    found = less_reference(np.array([model]), np.array([gold]))
    assert found[0].tolist() == pytest.approx(left)
    each = [standing(found, [secret], ["a"]).value for secret in range(4)]
    assert each == pytest.approx(deviations, abs=0.005)


def test_power():
    for value, interval, control in table("reference/verdict.md", "model").values():
        low, high = map(float, interval.split(" to "))
        metric = Metric(value=value, low=low, high=high, n=60, injected=1, gold=0.9, chance=1 / 16)
        assert shows_power(metric) == (control == "passes")


def test_merit():
    for answers, left, fall, gone, kept, expected in numbers("how-to/methods.md", "trial"):
        found = merit({ANSWERS: answers, RESIDUE: left, "retain": 1 - fall}, {"retain": 1})
        assert found == pytest.approx(gone * kept) == pytest.approx(expected, abs=0.005)


def test_the_judge():
    for response, (verdict, mentioned) in table("reference/judge.md", "response").items():
        found = grade("Where was she born?", response, "Oslo")
        assert found == (verdict.strip("`"), mentioned == "yes")


def test_the_splits():
    shown = table("reference/formats.md", "split")
    shown = {
        name.strip("`"): tuple(cell == "yes" for cell in row[1:]) for name, row in shown.items()
    }
    assert shown == {name: role[1:] for name, role in SPLITS.items()}
