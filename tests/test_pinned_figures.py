"""No figure moves without a new revision. tests/pinned.py says what is scored."""

import json

import pytest

from lacuna_eval.evaluation.attacks import ATTACKS
from pinned import CASES, figures_in, pin_file


def pinned(case):
    return dict(map(json.loads, pin_file(case).read_text().splitlines()))


def moved(found, expected):
    def near(part):
        return pytest.approx(part, rel=1e-3, abs=1e-4) if isinstance(part, float) else part

    assert list(found) == list(expected)
    return [name for name, parts in expected.items() if found[name] != list(map(near, parts))]


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_no_figure_moves_without_a_new_revision(case, tmp_path):
    assert moved(figures_in(CASES[case](tmp_path)), pinned(case)) == []


@pytest.mark.parametrize("attack", [each for each in ATTACKS if each.profile], ids=lambda a: a.name)
def test_each_attack_recovers_some_and_not_all_of_the_pinned_release(attack):
    """An attack that did nothing, or that counted everything, would otherwise match its pin."""
    values = [pinned("release")[name][0] for name in attack.metrics if name.startswith("recovery")]
    assert any(value and value < 1 for value in values)
