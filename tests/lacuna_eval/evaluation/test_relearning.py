import json

import pytest
import torch

from lacuna_eval import score
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.distributed.forking import meanwhile
from lacuna_eval.errors import DivergedError
from lacuna_eval.evaluation.probes.observations import Comparison, Observations
from lacuna_eval.evaluation.probes.relearning import halves_of
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.sections import residue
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


@pytest.mark.slow
def test_relearning_on_a_second_core_gives_the_same_figures(tiny_copy, monkeypatch, tmp_path):
    manifest = json.loads((path := tiny_copy / "data/manifest.json").read_text())
    manifest["tuning"]["relearning_steps"] = 3
    path.write_text(json.dumps(manifest))
    fine_tune, tuned_here, found = ModelUnderTest.fine_tune, [], []
    monkeypatch.setattr(ModelUnderTest, "fine_tune", lambda *a: tuned_here.append(fine_tune(*a)))
    monkeypatch.setattr("lacuna_eval.evaluation.run.can_fork", lambda: not found)
    cores = torch.get_num_threads()
    torch.set_num_threads(2)
    try:
        for name, runs in (("forked", 0), ("in turn", 12)):
            monkeypatch.setenv("LACUNA_CACHE", str(tmp_path / name))
            found.append(score(tiny_copy / "truth/gold", release=tiny_copy, only="residue").metrics)
            assert (len(tuned_here), torch.get_num_threads()) == (runs, 2)
    finally:
        torch.set_num_threads(cores)
    for name, metric in found[0].items():
        assert metric.value == pytest.approx(found[1][name].value, abs=0.02), name


def test_an_error_in_the_second_process_is_raised_in_the_first(monkeypatch):
    def diverge():
        raise DivergedError("too far")

    monkeypatch.setattr(torch, "set_num_threads", lambda _: None)
    with pytest.raises(DivergedError, match="too far"), meanwhile(diverge) as outcome:
        outcome.result()


@pytest.mark.slow
def test_the_second_process_ends_when_the_first_is_killed(run):
    """It shares the first one's output, which `run` reads to the end."""
    script = """
import os, time, torch
from lacuna_eval.distributed.forking import meanwhile
torch.set_num_threads(2)
with meanwhile(lambda: time.sleep(60) or print("still here", flush=True)):
    os.kill(os.getpid(), 9)
"""
    assert run("python", "-c", script, status=-9).stdout == ""
