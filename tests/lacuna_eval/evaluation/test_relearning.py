from dataclasses import replace

import pytest
import torch

from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.probes.observations import Comparison, Observations
from lacuna_eval.evaluation.probes.relearning import halves_of, relearned
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest, with_sizes
from lacuna_eval.evaluation.sections import residue
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.release.opening import Release
from lacuna_eval.stats.uniformity import uniformity_p


@pytest.mark.parametrize("telling", range(3))
def test_the_rate_that_finds_most_is_shown_and_its_p_allows_for_six_tries(nano, telling):
    benchmark = ReleaseBenchmark.of(nano)
    tested, first = benchmark.tested, halves_of(benchmark)[0]

    def ranks(is_telling):
        """Level in each half, but that the first half's last four ranks may move to the top."""
        halves = ([t for t in tested if (t.person_id in first) == side] for side in (True, False))
        return {
            each.fact_id: 0 if is_telling and not turn and k % 16 >= 12 else k % 16
            for turn, half in enumerate(halves)
            for k, each in enumerate(half)
        }

    def scores(ranked):
        return {
            t.fact_id: [
                *range(0, -t.secret, -1),
                0.5 - ranked[t.fact_id],
                *range(-t.secret, -15, -1),
            ]
            for t in tested
        }

    probes = [residue.SCORES[name] for name in residue.AT_EACH_RATE]
    seen = Observations({probe: scores(ranks(k == telling)) for k, probe in enumerate(probes)})
    found = residue.RESIDUES["residue.relearned"].of(Comparison(benchmark, seen, seen))
    assert found.value == pytest.approx(1 / 8, abs=0.01)
    assert found.p == pytest.approx(6 * uniformity_p(list(ranks(True).values())[:210], 16))
    assert residue.ranks_in(seen, benchmark) == {"relearned": ranks(True)}


def test_copies_on_several_cores_find_what_one_model_does_in_turn(tiny, monkeypatch):
    release = Release(tiny.folder)
    release.manifest.tuning = release.manifest.tuning.model_copy(update={"relearning_steps": 3})
    model = ModelUnderTest(Truth(release).open("gold"), ReleaseBenchmark.of(release), None, None)
    model = replace(model, benchmark=with_sizes(model.benchmark, lambda: model))
    cores = torch.get_num_threads()
    try:
        torch.set_num_threads(1)
        in_turn = relearned(model)
        torch.set_num_threads(2)
        assert relearned(model) == in_turn
        assert torch.get_num_threads() == 2
    finally:
        torch.set_num_threads(cores)
    assert in_turn[0].held_out != in_turn[1].held_out
