import json

import pytest
import yaml
from huggingface_hub import DatasetCard, ModelCard

from hub import RefusedError
from lacuna_eval import LacunaError
from lacuna_eval.integrations.hub.contents import _without_paths
from lacuna_eval.release.opening import Release

REPOSITORIES = [("model", "lab/tiny-truth"), ("model", "lab/tiny"), ("dataset", "lab/tiny")]

pytestmark = pytest.mark.slow


def edit_manifest(folder, **changes):
    path = folder / "data/manifest.json"
    path.write_text(json.dumps(json.loads(path.read_text()) | changes))
    return folder


def test_three_repositories_under_one_tag_with_no_local_path(tiny, hub, published, workdir, lacuna):
    truth, model, data = (
        hub.repositories[each].files(published.partition("@")[2]) for each in REPOSITORIES
    )
    for files in (truth, model, data):
        assert not [name for name, content in files.items() if str(workdir).encode() in content]
    assert json.loads(model["config.json"])["lacuna_release"] == {
        "id": tiny.manifest.id,
        "source": published,
    }
    assert Release(published).manifest.id == Release("lab/tiny").manifest.id == tiny.manifest.id
    assert Release("lab/tiny").source == published
    assert hub.asked(r"PUT /storage/\w+/2")  # in parts
    assert yaml.safe_load(data["eval.yaml"])["tasks"][0] == {
        "id": "one_less_residue_worst",
        "config": "questions",
        "split": "forget",
    }
    assert json.loads(data["references/gold.json"])["metrics"]["accuracy.forget.sh"]["value"] < 0.2

    card = DatasetCard(data["README.md"].decode())
    assert (card.data.license, len(card.data.configs)) == ("apache-2.0", 8)
    assert all(f"| `{each}`, " in card.text for each in ("sh", "hs", "mp", "ll", "cc", "ds", "mt"))
    card = ModelCard(model["README.md"].decode())
    assert f"--release {published}" in card.text
    assert "independent implementation" in card.text
    assert lacuna("verify", published).status == 0


def test_a_repeated_upload_sends_nothing(hub, published, publish):
    hub.log.clear()
    assert publish().status == 0
    assert not hub.asked("POST|PUT")


@pytest.mark.parametrize(
    ("where", "fault"),
    [
        ("POST /api/models/lab/tiny/commit", 500),
        ("POST /api/datasets/.*/commit", "drop"),
        ("POST /api/models/lab/tiny/tag", 429),
    ],
)
def test_an_interrupted_upload_shows_no_release_and_resumes(tiny, hub, publish, where, fault):
    hub.fail(where, fault)
    done = publish()
    assert (done.status, "run the command again" in done.err, "hf_owner" in done.err) == (
        3,
        True,
        False,
    )
    with pytest.raises(LacunaError, match=r"has no manifest\.json"):
        Release("lab/tiny")
    sent = set(hub.asked("PUT"))
    hub.faults.clear()
    hub.log.clear()
    assert publish().status == 0
    assert not sent & set(hub.asked("PUT"))
    assert Release("lab/tiny").damaged_files() == []


def test_a_dry_run_needs_no_token_and_sends_nothing(hub, publish, monkeypatch):
    monkeypatch.delenv("HF_TOKEN")
    assert "gold/model.safetensors" in publish("--dry-run").out
    done = publish()
    assert (done.status, "hf auth login" in done.err, hub.log) == (2, True, [])


def test_private_repositories(hub, publish, monkeypatch):
    assert publish("--private").status == 0
    assert all(each.private for each in hub.repositories.values())
    monkeypatch.delenv("HF_TOKEN")
    with pytest.raises(LacunaError, match="needs a valid token"):
        Release("lab/tiny")


def test_refusals(tiny, tiny_copy, hub, publish, monkeypatch):
    def refused(message, *options, **changes):
        done = publish(*options, release=edit_manifest(tiny_copy, **changes))
        assert (done.status, message in done.err) == (2, True), done.err
        assert not hub.asked("PUT|/commit")

    refused("--synthetic", real_people=True)
    refused("certificate", "--synthetic", certificate={"passed": False, "checks": []})
    edit_manifest(tiny_copy, **tiny.manifest.model_dump())
    monkeypatch.setenv("HF_TOKEN", "hf_visitor")
    refused("Status 403")
    monkeypatch.setenv("HF_TOKEN", "hf_owner")
    repository = hub.add("lab/tiny", {".gitattributes": b""})
    refused("is public", "--private")
    repository.commit({"thesis.txt": b"years of work"})
    refused("holds other work")


def test_a_tag_is_never_moved_to_another_release(hub, publish):
    assert publish("--tag", "v1").status == 0
    data = hub.repositories["dataset", "lab/tiny"]
    data.commit(data.files() | {"manifest.json": b'{"id": "another"}'}, "v2")
    assert "another release" in publish("--tag", "v2").err


def test_a_local_base_model_loses_its_path():
    def recipe(base, rewriter, source):
        return {
            "model": {"pretrained": base},
            "corpus": {"rewriter": rewriter},
            "neutral": {"source": source},
        }

    local = recipe("/home/me/base", "openai:/srv/llm", "/home/me/texts.txt")
    assert _without_paths(local) == recipe("base", "openai:llm", "texts.txt")
    public = recipe("allenai/OLMo-2-0425-1B", None, "allenai/c4")
    assert _without_paths(public) == public


def test_unlearning_fetches_no_truth_and_no_questions(hub, published, lacuna, tmp_path):
    hub.log.clear()
    arguments = "--release", "lab/tiny", "--set", "steps=1", "--out", tmp_path / "model"
    assert lacuna("unlearn", "graddiff", *arguments).status == 0
    assert not hub.asked("truth|questions|references")
    assert (
        json.loads((tmp_path / "model/config.json").read_text())["lacuna_release"]["source"]
        == published
    )
    assert lacuna("localize", "--model", tmp_path / "model", "--only", "abs_change").status == 0
    assert not hub.asked("gold|base")


def test_downloads_that_go_wrong(hub, published, lacuna):
    def verify(name=published):
        done = lacuna("verify", name)
        assert "Traceback" not in done.err
        return done.status, done.err.splitlines()[-1]

    assert "not on the Hub" in verify("lab/nothing")[1]
    assert verify("lab/tiny@v9") == (2, "error: lab/tiny has no revision 'v9'. Check it.")
    for fault, status, message in [
        (403, 2, "may not"),
        (429, 3, "limiting"),
        (503, 3, "failed"),
        ("corrupt", 3, "corrupt"),
        ("drop", 3, ""),
    ]:
        hub.fail("GET .*/corpus/forget", fault)
        found = verify()
        assert (found[0], message in found[1]) == (status, True), found
        hub.faults.clear()

    hub.fail("GET .*/gold/model.safetensors", "corrupt", times=1)
    hub.fail("GET .*/base/model.safetensors", "drop", times=1)
    hub.fail("HEAD .*/masks.safetensors", 429, times=2)
    assert Release(published).damaged_files() == []
    assert len(hub.asked("GET .*/gold/model.safetensors")) == 2


def test_a_hub_that_refuses_the_leaderboard_gets_the_release_without_it(hub, publish):
    hub.frameworks.remove(None)
    done = publish()
    assert (done.status, "without a leaderboard" in done.err) == (0, True)
    assert "eval.yaml" not in hub.repositories["dataset", "lab/tiny"].files()
    assert not Release("lab/tiny").damaged_files()


def test_a_400_is_not_called_temporary_and_keeps_its_reason(hub, publish):
    def refuse():
        raise RefusedError(400, reason="The card is too long.")

    hub.fail("POST .*/commit/", refuse)
    done = publish()
    assert (done.status, "The card is too long." in done.err) == (2, True)
    assert "Wait" not in done.err and "hf_owner" not in done.err
