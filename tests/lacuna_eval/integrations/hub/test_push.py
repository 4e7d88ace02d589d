import json

import pytest
import yaml
from huggingface_hub import ModelCard, parse_eval_result_entries

from lacuna_eval.formats.results import read_results
from lacuna_eval.integrations.hub.card_editing import with_scores
from lacuna_eval.models.local.user_model import hash_of_folder

CARD = """---
license: mit  # as the lawyers asked
model-index:
- name: mine
  results:
  - task: {type: text-generation}
    dataset: {name: ARC, type: ai2_arc}
    metrics: [{type: acc, value: 0.5}]
tags: [mine]
---
# My model

My own words.
"""


@pytest.fixture
def repository(tiny, hub):
    files = {path.name: path.read_bytes() for path in (tiny.folder / "model").iterdir()}
    return hub.add(
        "lab/mine", files | {"README.md": CARD.encode(), ".eval_results/arc.yaml": b"[]"}
    )


def test_the_owner_s_work_stays_and_ours_is_replaced(repository, published, full_scores, lacuna):
    arguments = "push", full_scores, "--to", "lab/mine", "--release", published
    assert lacuna(*arguments).status == 0
    first = repository.files()["README.md"].decode()
    repository.commit(repository.files() | {"README.md": (first + "\nA postscript.\n").encode()})
    assert lacuna(*arguments).status == 0
    files = repository.files()
    assert files["README.md"].decode() == first + "\nA postscript.\n"
    assert "license: mit  # as the lawyers asked" in first
    assert "My own words." in first
    values = [(each.metric_type, each.metric_value) for each in ModelCard(first).data.eval_results]
    assert values[0] == ("acc", 0.5)
    assert ("people_leaked", 12) in values
    assert {".eval_results/arc.yaml", "lacuna-scores.svg"} <= set(files)
    entries = parse_eval_result_entries(yaml.safe_load(files[".eval_results/lacuna.yaml"]))
    worst = next(each for each in entries if each.task_id == "residue_worst")
    assert (entries[0].task_id, entries[0].value) == ("one_less_residue_worst", 1 - worst.value)
    assert (worst.dataset_id, worst.value) == ("lab/tiny", dict(values)["residue.worst"])


def test_a_visitor_opens_a_pull_request(repository, full_scores, lacuna, monkeypatch):
    monkeypatch.setenv("HF_TOKEN", "hf_visitor")
    assert "Status 403" in lacuna("push", full_scores, "--to", "lab/mine").err
    assert "/discussions/1" in lacuna("push", full_scores, "--to", "lab/mine", "--create-pr").out
    assert repository.files()["README.md"] == CARD.encode()
    assert b"not_forgotten" in repository.files("refs/pr/1")["README.md"]


def test_a_concurrent_edit_is_not_overwritten(repository, hub, full_scores, lacuna):
    hub.fail(
        "POST .*/commit", lambda: repository.commit(repository.files() | {"README.md": b"New."}), 1
    )
    done = lacuna("push", full_scores, "--to", "lab/mine")
    assert (done.status, "edited meanwhile" in done.err) == (2, True)
    assert repository.files()["README.md"] == b"New."


def test_results_of_other_weights_or_real_people_are_refused(
    tiny, repository, hub, full_scores, lacuna, tmp_path
):
    stored = json.loads((full_scores / "results.json").read_text())
    stored["release"]["real_people"] = True
    (tmp_path / "results.json").write_text(json.dumps(stored))
    assert "--allow-remote" in lacuna("push", tmp_path, "--to", "lab/mine").err
    gold = (tiny.folder / "truth/gold/model.safetensors").read_bytes()
    repository.commit(repository.files() | {"model.safetensors": gold})
    done = lacuna("push", full_scores, "--to", "lab/mine")
    assert (done.status, "other weights" in done.err, hub.asked("/commit")) == (2, True, [])


@pytest.mark.parametrize(
    "card",
    [
        "",
        "Only words.",
        "---\n---\nText.",
        "---\n{license: mit}\n---\nText.",
        CARD.replace("\n", "\r\n"),
    ],
)
def test_any_card_takes_the_scores_once(full_scores, card):
    results = read_results(full_scores)
    results.model.label = "x |\n<!-- lacuna-eval: end -->\n<script>[a](http://b) {{ 7*7 }}"
    once = with_scores(card, results, "lab/mine")
    assert with_scores(once, results, "lab/mine") == once
    loaded = ModelCard(once)
    assert loaded.data.eval_results
    assert card.rpartition("---")[2].strip() in loaded.text
    (heading,) = [
        line for line in loaded.text.splitlines() if "7" in line and line.startswith("##")
    ]
    assert not set(heading) & set("<>[]|*")


def test_a_model_is_hashed_without_a_place_on_the_device(nano, monkeypatch):
    monkeypatch.setattr(
        "lacuna_eval.models.local.loading.to_device", lambda _: pytest.fail("placed")
    )
    stored = read_results(nano.path("data/references/injected.json"))
    assert hash_of_folder(nano.path("model")) == stored.model.hash
