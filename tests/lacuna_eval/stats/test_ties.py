from random import Random

import pytest

from lacuna_eval.stats.ties import chosen_rightly


@pytest.mark.parametrize("answer", range(4))
def test_a_flat_model_scores_chance_wherever_the_answer_stands(answer):
    assert sum(chosen_rightly([[0.0] * 4] * 40, [answer] * 40)) == 10


def test_the_hits_are_those_expected_of_guessing_among_the_likeliest():
    rng = Random(0)
    rows = [rng.choices(range(4), k=4) for _ in range(500)]
    answers = rng.choices(range(4), k=500)
    likeliest = [[k for k in range(4) if row[k] == max(row)] for row in rows]
    chances = [each.count(a) / len(each) for each, a in zip(likeliest, answers, strict=True)]
    hits = chosen_rightly(rows, answers)
    assert abs(sum(hits) - sum(chances)) < 0.51
    assert all(hit == chance for hit, chance in zip(hits, chances, strict=True) if chance in (0, 1))
