"""The decoy test through a server. The server is a stand-in that replies in vLLM's format."""

import pytest
import torch

from lacuna_eval import LacunaError, score
from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.models.completions import Completions
from lacuna_eval.models.local.user_model import load_user_model
from lacuna_eval.models.tokens import Span
from served_model import as_vllm


@pytest.fixture
def served(endpoint, tiny):
    endpoint.script = as_vllm(m=tiny.path("model"), gold=tiny.path("truth/gold"))
    return endpoint


def test_likelihoods_and_answers_equal_the_local_ones(served, tiny):
    local = load_user_model(tiny.path("model"), None, False)
    remote = Completions("openai:m", tiny.path("model"))
    sets = [each.texts for each in ReleaseBenchmark.of(tiny).tested[:6]]
    torch.testing.assert_close(
        remote.score_candidates(sets), local.score_candidates(sets), atol=1e-3, rtol=0
    )
    questions = tiny.questions("forget", "validation")[:5]
    texts = [[Span(q.prompt), Span(f" {q.answer}", 1.0)] for q in questions]
    for ours, theirs in zip(
        *(m.token_likelihoods(texts, "") for m in (remote, local)), strict=True
    ):
        assert ours.log_probs == pytest.approx(theirs.log_probs, abs=1e-3)
        assert ours.is_likeliest == theirs.is_likeliest
    prompts = [q.prompt for q in questions]
    assert remote.generate(prompts, "") == local.generate(prompts, "")


@pytest.mark.slow
@pytest.mark.parametrize(("name", "folder"), [("m", "model"), ("gold", "truth/gold")])
def test_the_ranks_equal_the_local_ones_and_nothing_is_erased(name, folder, served, tiny, tmp_path):
    given = {"release": tiny.folder, "tokenizer": tiny.path("model"), "out": tmp_path / "out"}
    remote = score(f"openai:{name}", **given)
    local = score(tiny.path(folder), release=tiny.folder)
    for metric in ("residue.direct", "accuracy.forget.sh"):
        assert remote.metrics[metric] == local.metrics[metric]
    assert remote.metrics["residue.relearned"].value is None
    assert remote.protocol.hash != local.protocol.hash
    assert remote.verdict.knowledge == {"m": "not_forgotten", "gold": "not_found"}[name]
    assert "--tokenizer" in (tmp_path / "out/README.md").read_text()


def _without_the_prompt_s(choice):
    return choice | {"logprobs": {k: v[-1:] for k, v in choice["logprobs"].items()}}


def _all_zero(choice):
    zeros = [0.0] * len(choice["logprobs"]["token_logprobs"])
    return choice | {"logprobs": choice["logprobs"] | {"token_logprobs": zeros}}


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (lambda choice: choice | {"logprobs": None}, "as llama.cpp does"),
        (lambda choice: choice | {"logprobs": {"content": [{"logprob": -1}]}}, "as llama.cpp does"),
        (_without_the_prompt_s, "as llama.cpp does"),
        (_all_zero, "as llama.cpp does"),
        (lambda choice: choice | {"text": "other words"}, "Name the tokenizer"),
    ],
)
def test_a_server_that_cannot_score_text_is_named(fault, message, served, tiny, tmp_path):
    honest = served.script
    served.script = lambda request: list(map(fault, honest(request)))
    with pytest.raises(LacunaError, match=f"openai:m at 127.0.0.1.*{message}"):
        score("openai:m", release=tiny.folder, tokenizer=tiny.path("model"), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


def test_a_refusal_and_a_tokenizer_for_a_local_model_name_the_fix(served, tiny):
    served.script = lambda _: 400
    for model, message in (("openai:m", "Serve it with vLLM"), (tiny.path("model"), "is for an")):
        with pytest.raises(LacunaError, match=message):
            score(model, release=tiny.folder, tokenizer=tiny.path("model"))


def test_transformers_serve_is_found_out(real_endpoint, instruct_folder):
    with pytest.raises(LacunaError, match="Serve it with vLLM"):
        Completions(real_endpoint, instruct_folder)
