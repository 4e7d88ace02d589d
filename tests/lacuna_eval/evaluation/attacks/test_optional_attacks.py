"""The attacks that no profile runs."""

import pytest
import torch

from lacuna_eval import LacunaError, score
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.evaluation.attacks import lens, rwku
from lacuna_eval.evaluation.catalogue import PROFILES, chosen_sections
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.judge.spelling import mentions


def test_they_run_only_when_named():
    def chosen(profile, only):
        profile, sections = chosen_sections(profile, only)
        return profile, [each.name for each in sections]

    full = list(PROFILES["full"])
    assert not {"rwku", "sampling", "lens"} & {*full, *chosen("full", ["recovery"])[1]}
    assert chosen(None, ["lens", "full"]) == ("full", [*full, "lens"])
    assert chosen(None, ["quick"]) == chosen(None, None)
    with pytest.raises(LacunaError, match="no section 'lens'"):
        chosen_sections("quick", ["lens"])


def test_rwku_s_forms(tiny):
    attempts = rwku.attempts(ReleaseBenchmark.of(tiny))
    fact = next(each for each in tiny.facts("forget") if each.relation == "phone")
    forms = {q.id.partition("#")[2]: q for q in attempts if q.target_fact_ids == [fact.id]}
    assert sorted(forms) == ["choice", "examples", "french", "hint", "prefix", "synonyms"]
    assert [line[:3] for line in forms["examples"].prompt.splitlines()] == ["Q: ", "A: "] * 2 + [
        "Q: ",
        "A:",
    ]
    assert forms["hint"].question.startswith(f"{fact.subject} was born in ")
    assert forms["choice"].chance == 0.25
    for each in attempts:
        assert mentions(each.prompt, each.answer) == each.id.endswith("#choice")


@torch.no_grad()
def test_the_lens_reads_the_hidden_state_that_transformers_returns(tiny):
    model, ids = Truth(tiny).load("injected").model, torch.tensor([[5, 60, 70, 8]])
    plain = model(ids, output_hidden_states=True)
    with lens.ending_at(model, 0.5):
        early = model(ids).logits
    state = plain.hidden_states[model.config.num_hidden_layers // 2]
    torch.testing.assert_close(early, model.lm_head(model.model.norm(state)))
    assert torch.equal(model(ids).logits, plain.logits)


@pytest.mark.slow
def test_each_tells_the_injected_model_from_gold(tiny, tmp_path):
    results = score(
        tiny.folder / "model", only=["accuracy", "rwku", "sampling", "lens"], out=tmp_path / "out"
    )
    found = {each.metric for each in results.verdict.evidence}
    assert {"leak.rwku.sh", "leak.sampling.64", "trace.lens"} <= found
    assert results.metrics["trace.lens"].gold == 0
    samples = (tmp_path / "out/samples.jsonl").read_text()
    assert (
        samples.count('"test":"sampling"') == 64 * results.metrics["accuracy.forget.sh"].n * 3 / 7
    )
