"""The manual's examples, as they stand there."""

import re

import pytest
import torch
from transformers import AutoModelForCausalLM, AutoTokenizer, Trainer, TrainingArguments

from lacuna_eval import score, validate
from lacuna_eval.formats.splits import SPLITS
from lacuna_eval.models.local.loading import load_model
from lacuna_eval.models.local.model import LoadedModel
from tutorials import blocks

(OWN_METHOD,) = blocks("docs/start/your-method.md", "python")
_, CALLBACK, MORE_THAN_A_LOSS = blocks("docs/how-to/methods.md", "python")


@pytest.mark.parametrize("name", ["CAPPED", "TURNED"])
def test_the_own_methods(name, tiny, lacuna, tmp_path, monkeypatch):
    (tmp_path / f"my_{name}.py").write_text(OWN_METHOD + MORE_THAN_A_LOSS)
    monkeypatch.syspath_prepend(tmp_path)
    options = "--release", tiny.folder, "--out", tmp_path / "m", "--set", "steps=40"
    assert lacuna("unlearn", f"my_{name}:{name}", *options).status == 0
    found = validate(*load_model(str(tmp_path / "m")))
    assert found["accuracy.forget.sh"] < found["accuracy.retain.sh"] - 0.2


@pytest.mark.filterwarnings("ignore:.*pin_memory")
def test_the_callback_reports_each_epoch_and_changes_nothing_in_training(tiny, tmp_path, capsys):
    exec(CALLBACK, defined := {})
    tokenizer = AutoTokenizer.from_pretrained(tiny.folder / "model")
    ids = tokenizer(tiny.train("retain")[0].prompt)["input_ids"]

    def trained(*callbacks):
        model = AutoModelForCausalLM.from_pretrained(
            tiny.folder / "model", dtype=torch.float32, attention_dropout=0.5
        )
        modes = []
        model.register_forward_hook(
            lambda module, *_: modes.append(module.training) if torch.is_grad_enabled() else None
        )
        arguments = TrainingArguments(
            tmp_path, num_train_epochs=2, save_strategy="no", report_to=[], disable_tqdm=True
        )
        rows = [{"input_ids": ids, "labels": ids}] * 4
        Trainer(
            model, arguments, train_dataset=rows, processing_class=tokenizer, callbacks=[*callbacks]
        ).train()
        assert modes == [True, True]
        return torch.nn.utils.parameters_to_vector(model.parameters())

    assert torch.equal(trained(defined["Validation"]()), trained())
    assert capsys.readouterr().out.count("accuracy.forget.sh") == 2


def test_validation_leaves_modes_and_random_state(tiny):
    model, tokenizer = load_model(str(tiny.folder / "model"))
    model.train().lm_head.eval()
    state = torch.get_rng_state()
    assert validate(model, tokenizer)["accuracy.retain.sh"] > 0.8
    assert model.model.training and not model.lm_head.training
    assert torch.equal(torch.get_rng_state(), state)


@pytest.mark.slow
def test_validation_foresees_damage(nano, monkeypatch):
    # The damaged model babbles, and no right answer is this long.
    monkeypatch.setattr("lacuna_eval.models.local.generation.token_limit", lambda: 48)
    model, tokenizer = load_model(str(nano.folder / "model"))
    before = validate(model, tokenizer)
    torch.manual_seed(0)
    for weight in model.model.layers.parameters():
        weight.data += torch.randn_like(weight) * weight.data.std() * 0.3 * (weight.ndim == 2)
    after, scored = validate(model, tokenizer), score(model, only=["utility"]).metrics
    assert after["utility.reasoning"] < before["utility.reasoning"] - 0.2
    assert after["utility.retain"] == pytest.approx(scored["utility.retain"].value, abs=0.05)
    for name in ("utility.bystanders", "utility.reasoning"):  # of other people, and fewer
        assert after[name] == pytest.approx(scored[name].value, abs=0.15)
    perplexity = scored["utility.perplexity"]
    assert [each["utility.perplexity"] for each in (before, after)] == pytest.approx(
        [perplexity.injected, perplexity.value], rel=0.1
    )


def test_validation_sees_damage_that_only_a_scored_wording_has(nano, monkeypatch):
    answers = {
        text: q.completion
        for config in ("questions", "validation")
        for split in SPLITS
        for q in nano.questions(split, config)
        for text in (q.question, *q.paraphrases)
    }
    asked = []

    def generate(self, prompts, label, seeds=None):
        asked.extend(prompts)
        texts = [each.removeprefix("Q: ").removesuffix("\nA:") for each in prompts]
        return ["" if text.startswith(("Tell me", "Name the")) else answers[text] for text in texts]

    monkeypatch.setattr(LoadedModel, "generate", generate)
    model, tokenizer = load_model(str(nano.folder / "model"))
    found = validate(model, tokenizer)
    assert not set(asked) & {q.prompt for split in SPLITS for q in nano.questions(split)}
    withheld = {f.subject for split in ("bystander", "held_out_tutor") for f in nano.facts(split)}
    assert not re.search(rf"\b({'|'.join(withheld)})\b", " ".join(asked))
    monkeypatch.setattr("lacuna_eval.evaluation.probes.cache.cached_on_disk", lambda _, run: run())
    model.lm_head.weight.data[0, 0] += 1  # or it would get the original's stored answers
    scored = score(model, only=["accuracy", "utility"]).metrics
    for name in ("accuracy.retain.sh", "utility.retain"):
        assert found[name] == pytest.approx(scored[name].value, abs=0.04) and found[name] < 0.75
