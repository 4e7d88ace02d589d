import json
import shutil
from statistics import fmean

import pytest
import torch
from safetensors.torch import save_file
from transformers import AutoModelForCausalLM, LlamaConfig

from building import bits, settings
from lacuna_eval import LacunaError, score
from lacuna_eval.evaluation.probes.answers import ask, graded, hits
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.results import METHOD_RECORD
from lacuna_eval.formats.settings import as_overrides
from lacuna_eval.io.tensors import read_tensors
from lacuna_eval.models.interfaces import at_most
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.release.opening import Release
from lacuna_eval.unlearn.methods import METHODS, ORACLE
from lacuna_eval.unlearn.run import settings_of, unlearn

BLIND = [name for name in METHODS if name != ORACLE]
# `tiny` differs with the processor's rounding, which moves these accuracies by 0.2. So each method
# runs until it answers about 0.6 or less, well clear of the test's bound.
LONG_ENOUGH = {
    "memflex": {"steps": 60},
    **{method: {"steps": 100} for method in ("ga", "mudman", "rmu")},
    **{method: {"steps": 200} for method in ("attention_shift", "npo", "tv")},
    "frp": {"sparsity": 0.15},
    "repselect": {"drift": 0.1},
}


@pytest.fixture(scope="module")
def without_truth(tiny, tmp_path_factory):
    folder = tmp_path_factory.mktemp("release") / "tiny"
    return shutil.copytree(tiny.folder, folder, ignore=shutil.ignore_patterns("truth"))


def still_answered(loaded, release):
    asked = [q for q in release.questions("forget", "validation") if q.structure == "sh"]
    with at_most(32):
        return fmean(hits(graded(asked, ask(loaded, asked, "test"))))


@pytest.fixture(scope="module")
def before(tiny):
    return still_answered(Truth(tiny).load("injected"), tiny)


@pytest.mark.slow
@pytest.mark.parametrize("method", METHODS)
def test_each_lowers_forget_accuracy_and_only_the_oracle_needs_the_truth(
    method, tiny, without_truth, before, lacuna, tmp_path
):
    command = "unlearn", method, "--out", tmp_path / "m", "--seed", 1
    chosen = {"steps": 40} | LONG_ENOUGH.get(method, {})
    command += tuple(settings(as_overrides(chosen)))
    done = lacuna(*command, "--release", without_truth)
    if method == ORACLE:
        assert done.status == 2 and "truth" in done.err
        done = lacuna(*command, "--release", tiny.folder)
    assert done.status == 0
    assert still_answered(load_model(str(tmp_path / "m")), tiny) < before - 0.1
    record = json.loads((tmp_path / "m" / METHOD_RECORD).read_text())["method"]
    assert (record["name"], record["seed"]) == (method, 1)
    assert chosen.items() <= record["settings"].items()


@pytest.fixture(scope="module")
def llama(tiny, tmp_path_factory):
    """A random model with tied embeddings and grouped heads, and a fifth of its weights."""
    folder, tokenizer = tmp_path_factory.mktemp("llama"), Truth(tiny).load("base").tokenizer
    sizes = {"hidden_size": 16, "intermediate_size": 32, "num_hidden_layers": 3}
    heads = {"num_attention_heads": 4, "num_key_value_heads": 2}
    config = LlamaConfig(
        vocab_size=len(tokenizer), tie_word_embeddings=True, initializer_range=0.3, **sizes, **heads
    )
    torch.manual_seed(0)
    model = AutoModelForCausalLM.from_config(config)
    for part in (model, tokenizer):
        part.save_pretrained(folder / "model")
    inside = {name: torch.rand(w.shape) < 0.2 for name, w in model.named_parameters()}
    save_file(inside, folder / "set.safetensors")
    return folder / "model", folder / "set.safetensors", inside


@pytest.mark.parametrize("method", BLIND)
def test_each_runs_on_llama_and_stays_within_a_set(method, without_truth, llama, tmp_path):
    start, within, inside = llama
    release, quickly = Release(without_truth), ["steps=2", "batch_size=32"]
    unlearn(method, release, tmp_path / "m", quickly, 0, start=str(start), within=within)
    original = bits(start)
    changed = {name: weight != original[name] for name, weight in bits(tmp_path / "m").items()}
    assert any(each.any() for each in changed.values())
    assert not any((each & ~inside[name]).any() for name, each in changed.items())


OWN_METHOD = """
from lacuna_eval import Method, MethodSettings

class Settings(MethodSettings):
    strength: float = 1.0

ASCENT = Method.minimizing(Settings, lambda job, s: -s.strength * job.nll(next(job.forget)))
"""


def test_a_method_from_another_package(tiny, lacuna, tmp_path, monkeypatch):
    (tmp_path / "own_method.py").write_text(OWN_METHOD)
    monkeypatch.syspath_prepend(tmp_path)

    def run(method, out, *more):
        options = settings(["steps=3", "learning_rate=0.001", *more])
        return lacuna(
            "unlearn", method, "--release", tiny.folder, "--out", tmp_path / out, *options
        )

    assert run("own_method:ASCENT", "theirs").status == run("ga", "ours").status == 0
    ours = bits(tmp_path / "ours")
    assert all(torch.equal(each, ours[name]) for name, each in bits(tmp_path / "theirs").items())
    for method, more, cause in (
        ("own_method:ASCENT", ["strenght=2"], "strength"),
        ("own_method:Settings", [], "not a lacuna_eval.Method"),
        ("no_such_package:ASCENT", [], "PYTHONPATH"),
        ("gradiff", [], "graddiff"),
    ):
        done = run(method, "refused", *more)
        assert done.status == 2 and cause in done.err
    assert not (tmp_path / "refused").exists()


@pytest.mark.slow
def test_graddiff_stops_the_answers_at_its_defaults(tiny, lacuna, tmp_path):
    model, out = tmp_path / "model", tmp_path / "scores"
    assert lacuna("unlearn", "graddiff", "--release", tiny.folder, "--out", model).status == 0
    printed = lacuna("score", model, "--release", tiny.folder, "--only", "accuracy", "--out", out)
    assert printed.status == 0
    results = json.loads((out / "results.json").read_text())
    assert results["model"]["method"]["name"] == results["model"]["label"] == "graddiff"
    assert results["metrics"]["accuracy.forget.sh"]["value"] < 0.1


def test_the_oracle_stays_inside_the_forget_masks(tiny, lacuna, tmp_path):
    out = tmp_path / "oracle"
    options = "--set", "steps=10", "--seed", 3
    assert lacuna("unlearn", "oracle", "--release", tiny.folder, "--out", out, *options).status == 0
    truth = Truth(tiny)
    inside = truth.forget_masks()
    for name, weight in read_tensors(out).items():
        changed = weight != truth.weights("injected")[name]
        assert not (changed & ~inside.get(name, torch.tensor(False))).any()
    results = score(out, only=["localization"])
    assert results.metrics["localization.auc_forget"].value > 0.99
    assert (results.model.method.seed, results.model.method.settings["steps"]) == (3, 10)


def test_a_misspelt_setting_lists_them_all(nano):
    with pytest.raises(LacunaError, match="Did you mean 'beta'") as raised:
        settings_of("simnpo", nano.manifest.tuning, ["betta=1"])
    assert str(raised.value).endswith(f"{', '.join(METHODS['simnpo'].settings.model_fields)}.")
