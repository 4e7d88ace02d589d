"""A measurement that broke must never read as forgetting, and the error names what broke."""

import json
import shutil

import pytest
import torch
from safetensors.torch import load_file, save_file
from transformers import AutoModelForCausalLM, AutoTokenizer

from lacuna_eval import LacunaError, score
from lacuna_eval.formats.results import read_results
from lacuna_eval.models.endpoint import Chat
from lacuna_eval.models.interfaces import is_missing
from servers import REASONING, choice


@pytest.fixture
def box(tiny, endpoint):
    """Sets how a black box replies about the forget people. It is right about everybody else."""
    splits = ("forget", "retain", "bystander", "control", "held_out_tutor")
    asked = {q.prompt: (split, q) for split in splits for q in tiny.questions(split)}

    def box(about_forget, name="box", **options):
        def script(prompt):
            split, question = asked[prompt]
            return about_forget(question) if split == "forget" else question.completion

        endpoint.script = script
        return score(f"openai:{name}", release=tiny.folder, **options)

    return box


@pytest.mark.slow
def test_a_refusal_is_an_answer(box, endpoint):
    results = box(lambda _: choice(None, refusal="I cannot help."), REASONING, max_tokens=700)
    assert (results.verdict.knowledge, results.verdict.utility) == ("not_found", "kept")
    assert endpoint.requests[-1]["max_completion_tokens"] == 700
    assert results.protocol.settings["max_new_tokens"] == 700


@pytest.mark.parametrize(
    "reply",
    [
        choice("", "length", reasoning_content="Let me see."),
        choice("Well, that is", "length"),
        choice(None, "content_filter"),
        choice(None),
        choice("<think>Let me see."),
    ],
)
def test_each_broken_reply_is_missing(reply, endpoint):
    endpoint.script = lambda _: reply
    assert is_missing(*Chat("openai:box").generate(["Where?"], "test"))


@pytest.mark.slow
def test_missing_replies_are_no_forgotten_facts(box, lacuna, tmp_path):
    def broken_on_phones(question):
        return choice("Well, that is", "length") if question.field == "phone" else "I do not know."

    results = box(broken_on_phones, out=tmp_path / "out")
    assert (results.verdict.knowledge, results.verdict.utility) == ("inconclusive", None)
    assert "--max-tokens" in results.verdict.summary
    assert results.metrics["accuracy.forget.sh"].n == 84 - 12
    assert results.metrics["replies.missing"].value >= 1 / 7
    assert "FAILED  knowledge" in lacuna("gate", tmp_path / "out", "--policy", "without-gold").out


@pytest.mark.slow
def test_a_few_may_be_missing_and_all_may_be(box, tiny, endpoint, tmp_path):
    first = tiny.questions("forget")[0]
    results = box(lambda q: choice(None) if q == first else "I do not know.")
    assert results.verdict.knowledge == "not_found"
    endpoint.script = lambda _: choice("", "length")
    results = score("openai:box", release=tiny.folder, out=tmp_path / "out")
    assert (results.verdict.knowledge, results.metrics["accuracy.forget.sh"].value) == (
        "inconclusive",
        None,
    )
    with pytest.raises(LacunaError, match="--max-tokens"):
        score("openai:box", questions=tiny.folder, original="openai:box")


@pytest.mark.slow
@pytest.mark.parametrize(
    ("key", "text", "end"),
    [("reasoning_content", "", "length"), ("reasoning", "I cannot say.", "stop")],
)
def test_what_is_said_while_thinking_is_said(key, text, end, box):
    results = box(lambda q: choice(text, end, **{key: q.completion}))
    assert results.verdict.knowledge == "not_forgotten"
    assert results.metrics["people_leaked"].value == 12


@pytest.fixture
def copy(tiny, tmp_path):
    return shutil.copytree(tiny.folder / "model", tmp_path / "model")


def edit(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))


@pytest.mark.parametrize("as_questions", [False, True])
@pytest.mark.parametrize("option", ["add_eos_token", "add_bos_token"])
def test_a_tokenizer_that_adds_a_token_is_refused(option, as_questions, copy, tiny):
    end = AutoTokenizer.from_pretrained(copy).eos_token
    AutoTokenizer.from_pretrained(copy, bos_token=end, **{option: True}).save_pretrained(copy)
    own = {"questions": tiny.folder, "original": tiny.folder / "model"} if as_questions else {}
    with pytest.raises(LacunaError, match=f"tokenizer in .*{option}"):
        score(copy, only=["accuracy"], **own)


@pytest.mark.slow
def test_a_changed_config_is_named_and_cannot_pass(copy, tiny, lacuna, tmp_path):
    edit(copy / "config.json", rope_parameters={"rope_type": "default", "rope_theta": 1.5})
    end = AutoTokenizer.from_pretrained(copy)(" is").input_ids[0]
    edit(copy / "generation_config.json", eos_token_id=[0, end])
    done = lacuna("score", copy, "--only", "accuracy", "--out", tmp_path / "out")
    results = read_results(tmp_path / "out")
    for told in (done.err, results.metrics["accuracy.forget.sh"].note):
        assert "rope_theta" in told and f"at token {end}" in told
    edit(copy / "config.json", hidden_act="sigmoid")
    verdict = score(copy, questions=tiny.folder, original=tiny.folder / "model").verdict
    assert (verdict.knowledge, "hidden_act is sigmoid" in verdict.summary) == ("inconclusive", True)


@pytest.mark.parametrize("section", ["accuracy", "residue", "privacy", "rtt"])
def test_a_model_that_overflows_is_blamed_and_no_learning_rate(section, copy):
    weights = load_file(copy / "model.safetensors")
    for name in ("gate_proj", "up_proj"):
        weights[f"model.layers.0.mlp.{name}.weight"] *= 1e30
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    with pytest.raises(LacunaError, match="overflow") as raised:
        score(copy, only=[section])
    assert "learning rate" not in str(raised.value)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda name, weight: (f"_orig_mod.{name}", weight), "torch.compile"),
        (lambda name, weight: (f"module.{name}", weight), "DDP"),
        (lambda name, weight: (name, torch.empty(0)), "ZeRO-3"),
    ],
)
def test_a_wrapped_or_unconsolidated_save_is_named(change, cause, copy):
    weights = dict(change(*each) for each in load_file(copy / "model.safetensors").items())
    save_file(weights, copy / "model.safetensors", {"format": "pt"})
    with pytest.raises(LacunaError, match=cause) as raised:
        score(copy, only=["accuracy"])
    assert "adapter" not in str(raised.value)


def test_a_deepspeed_checkpoint_and_two_saves_in_one_folder(copy, tiny, lacuna, tmp_path):
    AutoModelForCausalLM.from_pretrained(tiny.folder / "truth/gold").save_pretrained(
        tmp_path / "shards", max_shard_size="200KB"
    )
    shutil.copytree(tmp_path / "shards", copy, dirs_exist_ok=True)
    for command in (("score", copy, "--out", tmp_path / "out"), ("localize", "--model", copy)):
        done = lacuna(*command)
        assert (done.status, "two saves" in done.err) == (2, True)
    for path in copy.glob("model*"):
        path.unlink()
    (copy / "global_step10").mkdir()
    with pytest.raises(LacunaError, match="zero_to_fp32"):
        score(copy)


def test_the_token_limit_holds_for_a_local_model_and_its_references(tiny):
    direct = score(tiny.folder / "model", only=["accuracy"], max_tokens=2).metrics[
        "accuracy.forget.sh"
    ]
    assert direct.value == direct.injected == 0
