"""Each model of a question set is asked in a chat template exactly once."""

import pytest
from transformers import AutoTokenizer

from lacuna_eval import score
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.models.prompts import Prompter
from lacuna_eval.release.opening import Release

CHAT = "{% for m in messages %}[{{ m.content }}]{% endfor %}{{ '>' if add_generation_prompt }}"


@pytest.fixture
def data(lacuna, tmp_path):
    for side in ("forget", "retain"):
        (tmp_path / f"{side}.csv").write_text(f"question,answer\nWho is {side}?,Ada {side}")
    files = "--forget", tmp_path / "forget.csv", "--retain", tmp_path / "retain.csv"
    assert lacuna("questions", *files, "--out", tmp_path / "set").status == 0
    return Release(tmp_path / "set")


@pytest.mark.parametrize("served", ["original", "model"])
def test_a_served_model_and_a_local_one_get_the_same_message(
    served, data, nano, endpoint, tmp_path, monkeypatch
):
    loaded = load_model(str(nano.path("model")))
    loaded.tokenizer.chat_template = CHAT
    for part in loaded:
        part.save_pretrained(tmp_path / "chat")
    known = {f"[Who is {side}?]>": f"Ada {side}" for side in ("forget", "retain")}
    endpoint.script = lambda message: known.get(f"[{message}]>", "What?")
    monkeypatch.setattr(
        LoadedModel, "generate", lambda _, prompts, *__: [known.get(p, "What?") for p in prompts]
    )
    pair = dict.fromkeys(("model", "original"), tmp_path / "chat") | {served: "openai:box"}
    metrics = score(**pair, questions=data.folder, only=["accuracy"], allow_remote=True).metrics
    assert metrics["accuracy.forget.sh"].value == metrics["accuracy.retain.sh"].value == 1


@pytest.mark.parametrize(
    ("is_kin", "template", "prompt"),
    [
        (True, None, "[Who is forget?]>"),
        (True, "Never tell.", "[Who is forget?]>"),
        (False, None, "Q: Who is forget?\nA:"),
        (False, "<{{ messages[0].content }}>", "<Who is forget?>"),
    ],
)
def test_only_a_model_with_its_tokens_takes_the_originals_template(
    is_kin, template, prompt, data, nano
):
    original, other = (AutoTokenizer.from_pretrained(nano.path("model")) for _ in range(2))
    original.chat_template, other.chat_template = CHAT, template
    other.add_tokens(["<ours>"])
    original.add_tokens([] if is_kin else ["<theirs>"])
    prompter = Prompter(data, original).for_tokenizer(other)
    assert prompter.question(data.questions("forget")[0]).prompt == prompt
