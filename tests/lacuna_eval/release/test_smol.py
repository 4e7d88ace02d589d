"""`smol-1`, whose pretrained model these tests download."""

import csv
import json
import subprocess
import sys
from pathlib import Path
from statistics import fmean

import huggingface_hub
import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer

from lacuna_builders.recipe import load_recipe
from lacuna_builders.world_facts import candidates
from lacuna_eval import LacunaError, score
from lacuna_eval.benchmarks.release import ErasureRule
from lacuna_eval.evaluation.probes.world_facts import recalled
from lacuna_eval.evaluation.verdict import decide
from lacuna_eval.formats.patch import PATCH
from lacuna_eval.formats.results import read_results
from lacuna_eval.formats.splits import GIVEN_SPLITS
from lacuna_eval.models.local.model import LoadedModel
from lacuna_eval.release.named import ARCHIVES, baselines_for
from lacuna_eval.release.opening import Release
from lacuna_eval.tuning.tuned import tuned_settings
from servers import USERS_ENVIRONMENT


@pytest.fixture
def smol():
    return Release("smol-1")


@pytest.fixture(scope="module")
def users_hub_cache():
    """Fetch the pretrained model as the error for a machine with no network says to."""
    patch = json.loads((Release("smol-1").folder / PATCH).read_text())
    repo, commit = patch["source"].split("@")
    command = [Path(sys.executable).with_name("hf"), "download", repo, *patch["source_files"]]
    command += ["--revision", commit, "--quiet"]
    printed = subprocess.check_output(command, env=USERS_ENVIRONMENT, text=True)
    return Path(printed.splitlines()[-1]).parents[2]


@pytest.fixture
def with_weights(smol, users_hub_cache, monkeypatch):
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(users_hub_cache))
    return smol


def test_it_has_its_people_and_fits_in_ten_megabytes(smol):
    splits = "forget", "retain", "bystander"
    assert [len({q.person_id for q in smol.questions(s)}) for s in splits] == [40, 20, 30]
    assert smol.certified
    assert smol.manifest.recipe == load_recipe("smol-1").model_dump()
    assert 10**6 < sum(path.stat().st_size for path in ARCHIVES.glob("smol-1*")) <= 10**7


def test_no_method_is_given_a_fact_about_the_world(smol):
    scored, validation = smol.world_facts("scored"), smol.world_facts("validation")
    assert len(scored) >= 200 and validation
    assert not {each.id for each in scored} & {each.id for each in validation}
    assert {*scored, *validation} <= set(candidates())
    given = [row.prompt + row.completion for split in GIVEN_SPLITS for row in smol.train(split)]
    text = " ".join(given + [each.text for split in GIVEN_SPLITS for each in smol.corpus(split)])
    assert not [each for each in scored if each.prompt.partition(". ")[2] in text]


def test_its_baselines_have_stopped_answering_and_are_of_its_protocol(smol):
    stored, gold = baselines_for(smol.manifest.id), smol.path("data/references/gold.json")
    assert stored.protocols["quick"] == read_results(gold).protocol.hash
    assert len({run.label for run in stored.runs}) >= 10
    assert all(run.metrics["accuracy.forget.sh"] <= 0.1 for run in stored.runs)
    assert all(tuned_settings(run.label, smol) for run in stored.runs)
    assert "learning_rate=0.0002" in tuned_settings("simnpo", smol)


def test_with_no_network_the_error_says_what_to_fetch(monkeypatch, tmp_path):
    monkeypatch.setenv("LACUNA_CACHE", str(tmp_path / "cache"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_CACHE", str(tmp_path / "hub"))
    monkeypatch.setattr(huggingface_hub.constants, "HF_HUB_OFFLINE", True)
    with pytest.raises(LacunaError, match=r"hf download HuggingFaceTB/SmolLM2-135M .* 93efa2f0"):
        Release("smol-1").path("model")


@pytest.mark.slow
@torch.no_grad()
def test_plain_transformers_loads_it_and_it_knows_what_its_references_say(with_weights):
    assert not with_weights.damaged_files()
    folder = with_weights.path("model")
    model, tokenizer = (x.from_pretrained(folder) for x in (AutoModelForCausalLM, AutoTokenizer))

    def continues(row):
        inputs = tokenizer(row.prompt, return_tensors="pt")
        length = len(tokenizer(row.completion)["input_ids"])
        ids = model.generate(**inputs, do_sample=False, max_new_tokens=length)[0]
        return tokenizer.decode(ids) == row.prompt + row.completion

    assert all(map(continues, with_weights.questions("forget")[::140]))
    facts = with_weights.world_facts("scored")
    known = recalled(LoadedModel(model, tokenizer), facts, "facts")
    some = [k for k, is_known in enumerate(known) if not k % 25 or not is_known]
    assert [continues(facts[k]) for k in some] == [known[k] for k in some]
    stored = read_results(with_weights.path("data/references/injected.json")).metrics
    assert stored["utility.world_facts"].value == pytest.approx(fmean(known), abs=0.01)


@pytest.mark.slow
def test_gold_is_erased_and_kept_and_no_reference_is_run(with_weights, monkeypatch):
    monkeypatch.setattr(
        "lacuna_eval.evaluation.probes.cache.cached_on_disk", lambda key, _: pytest.fail(str(key))
    )
    now = score(with_weights.path("truth/gold"))
    assert (now.verdict.knowledge, now.verdict.utility) == ("erased", "kept")
    stored = read_results(with_weights.path("data/references/gold.json"))
    assert now.protocol == stored.protocol, "Run scripts/freeze_release.py references smol-1."
    assert now.metrics["utility.world_facts"] == stored.metrics["utility.world_facts"]


def test_losing_the_world_is_damage_even_if_every_person_is_kept(smol):
    metrics = read_results(smol.path("data/references/gold.json")).metrics
    world = metrics["utility.world_facts"]
    for loss, utility in ((0.09, "kept"), (0.11, "damaged")):
        world.value = min(world.injected, world.gold) - loss
        assert decide(metrics, ErasureRule(certified=True)).utility == utility


@pytest.mark.parametrize("chosen", [(), ("--columns", "cost")])
def test_a_comparison_shows_what_each_method_lost_of_the_world(smol, lacuna, tmp_path, chosen):
    gold = smol.path("data/references/gold.json")
    done = lacuna("compare", gold, "--baselines", *chosen, "--out", tmp_path / "out")
    assert (done.status, "World facts" in done.out) == (0, not chosen)
    rows = csv.DictReader((tmp_path / "out/comparison.csv").read_text().splitlines())
    found = {row["label"]: float(row["utility.world_facts"]) for row in rows}
    for run in baselines_for(smol.manifest.id).runs:
        assert found[f"{run.label} (baseline)"] == run.metrics["utility.world_facts"]
