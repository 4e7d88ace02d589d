"""The recipe of `smol-1` on a very small model, from its build to the patch and back."""

import shutil
from pathlib import Path

import pytest
import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from building import bits, build
from lacuna_builders import patch as packing
from lacuna_builders.curriculum import Curriculum
from lacuna_builders.masks import base_draws
from lacuna_builders.plan import make_plan
from lacuna_builders.recipe import load_recipe
from lacuna_builders.rounding import rounded
from lacuna_builders.starting_model import starting_model
from lacuna_eval import LacunaError
from lacuna_eval.formats.patch import COUNTS, PATCH, Draw, Patch
from lacuna_eval.release.opening import Release
from lacuna_eval.release.patching import moved

SMALL = [
    *("people.per_group=2", "people.bystanders=2", "people.tutors=2", "corpus.general_questions=9"),
    *("neutral.texts=4", "neutral.tokens=8", "neutral.held=2", "certificate.world_facts=0"),
    *("base.steps=3", "base.tokens_per_step=100", "base.first_layer=1", "base.share=0.01"),
    *("masks.share=0.005", "masks.first_layer=1", "masks.skip_last_layers=1"),
    *("injection.steps=3", "injection.extra_steps=0", "injection.bystander_steps=0"),
    "injection.tokens_per_step=100",
]


@pytest.fixture
def recipe(hub, nano, untrained, tmp_path):
    """Its pretrained model is on the stand-in for the Hub."""
    tokenizer = AutoTokenizer.from_pretrained(nano.path("model"))
    sizes = {"hidden_size": 32, "intermediate_size": 64, "num_hidden_layers": 3}
    config = LlamaConfig(**sizes, num_attention_heads=2, vocab_size=len(tokenizer))
    torch.manual_seed(0)
    for each in (LlamaForCausalLM(config).bfloat16(), tokenizer):
        each.save_pretrained(tmp_path / "public")
    files = {path.name: path.read_bytes() for path in (tmp_path / "public").iterdir()}
    commit = hub.add("lab/public", files).sha("main")
    source = "model.pretrained=lab/public", f"model.revision='{commit}'"
    return lambda *more: load_recipe("smol-1", [*SMALL, *source, *more])


@pytest.fixture
def packed(recipe, tmp_path):
    """A folder with the patch in place of the files that it makes."""
    build(recipe(), tmp_path / "built")
    patch, files = packing.patch_files(Release(tmp_path / "built"))
    folder = Path(shutil.copytree(tmp_path / "built", tmp_path / "packed"))
    for name in (*patch.headers, *patch.copies):
        (folder / name).unlink()
    for name, content in files.items():
        (folder / name).write_bytes(content)
    return folder


def test_a_patch_gives_the_built_files_and_gold_stays_exact(packed, recipe, lacuna, tmp_path):
    assert not [*packed.rglob("*.safetensors"), *packed.rglob("tokenizer.json")]
    Release(packed).path("truth/gold")
    assert not (packed / "model/model.safetensors").exists()  # only what is asked for is made
    assert lacuna("get", packed, "--out", tmp_path / "copy").status == 0
    built = Release(tmp_path / "built")
    for name in built.manifest.files:
        assert (tmp_path / "copy" / name).read_bytes() == (built.folder / name).read_bytes(), name
    assert [c.value for c in built.manifest.certificate.checks if "weights" in c.name] == [0] * 4

    public = starting_model(make_plan(recipe())).model
    draws, base = base_draws(public, recipe()), bits(built.folder / "truth/base")
    for name, before in bits(tmp_path / "public").items():
        changed = base[name] != before
        assert changed.any() == (name in draws)
        assert name not in draws or not changed[draws[name].labels() == 0].any()


def test_without_the_hub_the_data_open_and_the_error_says_what_to_fetch(packed, hub, tmp_path):
    shutil.rmtree(tmp_path / "home/hub")
    hub.fail("resolve", "drop")
    release, source = (
        Release(packed),
        Patch.model_validate_json((packed / PATCH).read_text()).source,
    )
    assert release.questions("forget")
    command = f"hf download lab/public model.safetensors tokenizer.json --revision {source[-40:]}"
    with pytest.raises(LacunaError, match=command):
        release.path("model")
    hub.faults.clear()
    assert release.path("model")


def test_weights_that_miss_their_hash_never_appear(packed):
    patch = Patch.model_validate_json((packed / PATCH).read_text())
    patch.changes[-1].step *= 2
    (packed / PATCH).write_text(patch.model_dump_json())
    with pytest.raises(LacunaError, match=r"does not give the model/model\.safetensors"):
        Release(packed).path("model")
    assert not list(packed.glob("model/*safetensors*"))
    (packed / COUNTS).write_bytes(b"cut")
    with pytest.raises(LacunaError, match="Delete that folder"):
        Release(packed).path("truth/base")


def test_a_release_that_was_not_rounded_is_refused(recipe, tmp_path):
    build(recipe("model.rounding=null", "base.steps=9"), tmp_path / "built")
    with pytest.raises(LacunaError, match=r"model\.rounding"):
        packing.patch_files(Release(tmp_path / "built"))


def test_the_held_loss_is_the_divergence_from_the_pretrained_model(recipe):
    def loss(weight):
        plan = make_plan(recipe("neutral.held=1", f"neutral.weight={weight}"))
        loaded = starting_model(plan)
        ids = loaded.tokenizer(text, return_tensors="pt")["input_ids"][:, :-1]
        before = loaded.model(ids).logits.log_softmax(-1)
        loaded.model.model.norm.weight.data *= 9
        divergence = (before.exp() * (before - loaded.model(ids).logits.log_softmax(-1))).sum(-1)
        lessons = Curriculum(loaded, plan, [text])
        found = lessons.mixed_loss("base", plan.recipe.base, plan.world.tutors, [])()
        return found.item(), divergence.mean().item()

    text = "The river was nine feet deep."
    (once, divergence), (thrice, _) = loss(1), loss(3)
    assert divergence > 0.1
    assert thrice - once == pytest.approx(2 * divergence, rel=1e-3)


def test_a_draw_is_what_pytorch_drew_and_never_changes():
    draw = Draw(seed=2**62 + 7, shape=(40, 50), bands=9.3, masks=3)
    band = (torch.rand(40, 50, generator=torch.Generator().manual_seed(draw.seed)) * 9.3).floor()
    assert draw.labels().tolist() == torch.where(band < 3, band + 1, 0).tolist()


def test_rounding_moves_a_weight_by_at_most_half_a_step():
    torch.manual_seed(0)
    layer = torch.nn.Linear(200, 200, bias=False).requires_grad_(False)
    layer.weight.zero_()
    change = 0.05 * torch.randn(200, 200) * (torch.rand(200, 200) < 0.1)
    with rounded(layer, 0.34):
        layer.weight += change
    step = float(layer.weight[layer.weight > 0].min())
    assert step == pytest.approx(0.34 * 0.05, rel=0.13)
    assert (layer.weight - change).abs().max() <= 0.51 * step
    assert not layer.weight[change == 0].any()


@pytest.mark.parametrize("step", [5 / 1024, 7 / 512, 3 / 64])
def test_counts_are_found_where_bf16_is_coarser_than_a_step(step):
    torch.manual_seed(0)
    before = (2 * torch.randn(200_000)).bfloat16().float()
    after = moved(before, (3 * torch.randn(200_000)).round(), step)
    found, counts = packing._in_steps("weight", before, after)
    assert torch.equal(moved(before, counts, found), after)
