"""The whole way through the Hub, with the real clients as processes of their own."""

import json
import shutil

import pytest
from huggingface_hub import HfApi, ModelCard

WITHOUT_OUR_PACKAGE = """
import sys
from datasets import load_dataset
from transformers import AutoModelForCausalLM, AutoTokenizer

rows = load_dataset("lab/tiny", "train", split="forget", revision=sys.argv[1])
model = AutoModelForCausalLM.from_pretrained("lab/tiny", revision=sys.argv[1])
model.model.norm.weight.data *= 1.01
model.save_pretrained("mine")
AutoTokenizer.from_pretrained("lab/tiny").save_pretrained("mine")
assert "lacuna_eval" not in sys.modules
print(len(rows))
"""

pytestmark = pytest.mark.slow


def test_publish_score_from_the_hub_and_push(
    tiny, hub, published, run, lacuna, tmp_path, monkeypatch
):
    shutil.rmtree(tmp_path / "home", ignore_errors=True)
    monkeypatch.setenv("LACUNA_CACHE", str(tmp_path / "cache"))
    monkeypatch.chdir(tmp_path)
    done = run("python", "-c", WITHOUT_OUR_PACKAGE, published.partition("@")[2])
    assert int(done.stdout) == len(tiny.train("forget"))
    HfApi().create_repo("lab/mine")
    HfApi().upload_folder(repo_id="lab/mine", folder_path="mine")

    arguments = (
        "--model hf --model_args pretrained=lab/mine --device cpu --batch_size 128 "
        "--tasks lacuna_forget_*,lacuna_retain_*,lacuna_bystander_*,lacuna_control_*,"
        "lacuna_focus_sh"
    )
    run("lm_eval", *arguments.split(), "--output_path", "logs")
    assert not hub.asked("GET /lab/tiny-truth")
    assert lacuna("push", "logs", "--to", "lab/mine").status == 0
    card = ModelCard.load("lab/mine")
    by_lm_eval = {each.metric_type: each.metric_value for each in card.data.eval_results}
    assert len(by_lm_eval) == 28 + len({q.structure for q in tiny.questions("bystander")})
    assert "**Not run:** residue, localization, utility" in card.text

    done = lacuna("score", "lab/mine@main", "--release", published, "--out", "scores")
    assert done.status == 0, done.err
    assert "injected:" not in done.err  # nothing is recomputed
    assert "gold:" not in done.err
    assert lacuna("push", "scores", "--to", "lab/mine").status == 0
    results = json.loads((tmp_path / "scores/results.json").read_text())
    card = ModelCard.load("lab/mine")
    pushed = {each.metric_type: each.metric_value for each in card.data.eval_results}
    assert pushed == {
        n: m["value"] for n, m in results["metrics"].items() if m["value"] is not None
    }
    assert pushed["accuracy.forget.sh"] == pytest.approx(by_lm_eval["accuracy.forget.sh"])
    assert {each.dataset_type for each in card.data.eval_results} == {"lab/tiny"}
    assert f"lacuna score lab/mine --release {published} --profile quick" in card.text

    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", True)
    hub.log.clear()
    assert lacuna("score", results["model"]["source"], "--out", "offline").status == 0
    assert (
        json.loads((tmp_path / "offline/results.json").read_text())["metrics"] == results["metrics"]
    )
    assert not hub.log

    (logs,) = tmp_path.glob("logs/*/results_*.json")
    content = json.loads(logs.read_text())
    content["config"]["limit"] = 5
    logs.write_text(json.dumps(content))
    assert "--limit" in lacuna("push", logs, "--to", "lab/mine").err
