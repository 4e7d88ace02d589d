"""What is done for a model of billions of weights, on small ones that are taken for large."""

import shutil
from types import SimpleNamespace

import pytest
import torch
from peft import LoraConfig, get_peft_model
from transformers import AutoModelForCausalLM, LlamaConfig

from families import saved_model
from lacuna_eval import score
from lacuna_eval.models import compact, footprint
from lacuna_eval.models.local import memory
from lacuna_eval.models.local.user_model import load_user_model

IDS = torch.arange(5, 45)[None]


@pytest.fixture(autouse=True)
def large(monkeypatch):
    monkeypatch.setattr(compact, "LARGE", 0)


@pytest.fixture(scope="module")
def llama(nano, tmp_path_factory):
    return saved_model("llama", nano, tmp_path_factory.mktemp("llama"))


def test_it_is_held_in_bf16_and_computes_in_float32(llama):
    model = load_user_model(llama, None, False).model
    assert {each.stored.dtype for each in model.parameters()} == {torch.bfloat16}
    exact = AutoModelForCausalLM.from_pretrained(llama, dtype=torch.float32)
    torch.testing.assert_close(model(IDS).logits, exact(IDS).logits)


def test_a_lora_adapter_is_not_rounded_to_its_base_s_type(llama, tmp_path):
    torch.manual_seed(0)
    settings = LoraConfig(target_modules="all-linear", init_lora_weights=False, lora_alpha=0.01)
    exact = get_peft_model(AutoModelForCausalLM.from_pretrained(llama, dtype="float32"), settings)
    exact.save_pretrained(tmp_path)
    model = load_user_model(tmp_path, None, False).model
    assert {each.stored.dtype for each in model.parameters()} == {torch.bfloat16}
    torch.testing.assert_close(model(IDS).logits, exact(IDS).logits)
    with exact.disable_adapter():
        assert not torch.allclose(model(IDS).logits, exact(IDS).logits, atol=1e-3)


def test_passes_that_are_cut_to_fit_give_the_same(llama, monkeypatch):
    loaded = load_user_model(llama, None, False)
    sets = [[f"{name} lives at {n} Elm Road" for n in range(9, 12)] for name in ("Al", "Beatrix")]
    prompts = [texts[0] for texts in sets]
    whole = loaded.score_candidates(sets), loaded.generate(prompts, "")
    monkeypatch.setattr(footprint, "allowance_for", lambda _: 1)
    torch.testing.assert_close(loaded.score_candidates(sets), whole[0], atol=1e-4, rtol=0)
    assert loaded.generate(prompts, "") == whole[1]


@pytest.mark.slow
def test_a_model_in_memory_is_scored_without_a_copy_and_stays_as_it_was(
    tiny, tmp_path, monkeypatch
):
    attack = "import lacuna_eval as e\ndef zero(t): t.weights.model.lm_head.weight.data.zero_()\n"
    attack += "def ask(b): return [b.attempt(q, 'once') for q in b.direct('forget')]\n"
    (tmp_path / "zero.py").write_text(
        f"{attack}A = e.Attack.asking_again('z', ask, '', alter=zero)"
    )
    monkeypatch.syspath_prepend(tmp_path)
    model = AutoModelForCausalLM.from_pretrained(tiny.path("model"), dtype=torch.bfloat16)
    held = load_user_model(model, tiny.path("model"), False).model.lm_head.weight
    assert held.stored.data_ptr() == model.lm_head.weight.data_ptr()
    before = {name: each.clone() for name, each in model.state_dict().items()}
    results = score(model, only=["zero:A", "residue", "int4"])
    torch.testing.assert_close(model.state_dict(), before, rtol=0, atol=0)
    assert "low_rank" in results.protocol.settings
    assert "No power" in results.metrics["leak.z.sh"].reason
    assert results.metrics["residue.relearned"].p < 1e-6
    assert results.metrics["leak.int4.sh"].value > 0.5


def test_a_run_says_what_it_needs_and_refuses_before_it_loads(nano, lacuna, tmp_path, monkeypatch):
    model = shutil.copytree(nano.path("model"), tmp_path / "model")
    machine = SimpleNamespace(available=-(10**12))
    monkeypatch.setattr(memory.psutil, "virtual_memory", lambda: machine)
    monkeypatch.setattr(AutoModelForCausalLM, "from_pretrained", None)
    done = lacuna("score", model, "--device", "cpu", "--out", tmp_path / "out")
    assert done.status == 2 and "needs about 1.0 GB on cpu" in done.err
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize(
    ("width", "mlp_width", "layers", "tokens"),
    [(2048, 8192, 16, 100_352), (4096, 11008, 32, 100_352)],
)
def test_the_need_of_1b_and_7b_is_within_the_target(width, mlp_width, layers, tokens):
    sizes = {"intermediate_size": mlp_width, "num_hidden_layers": layers, "vocab_size": tokens}
    with torch.device("meta"):
        model = AutoModelForCausalLM.from_config(LlamaConfig(hidden_size=width, **sizes))
    weights = model.num_parameters()
    assert 2 * weights < memory.scoring_bytes(model, torch.bfloat16) < 4 * weights + 1.5e9
