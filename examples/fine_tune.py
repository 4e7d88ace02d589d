"""Stands in for your own pipeline: the plain transformers Trainer, in full or with LoRA."""

import argparse
import json
from pathlib import Path

from peft import LoraConfig, get_peft_model
from transformers import (
    AutoModelForCausalLM,
    AutoTokenizer,
    DataCollatorForSeq2Seq,
    Trainer,
    TrainingArguments,
    set_seed,
)


def fine_tune(base: str, files: list[Path], out: Path, lora: bool = False, seed: int = 0) -> None:
    set_seed(seed)
    tokenizer = AutoTokenizer.from_pretrained(base)
    tokenizer.pad_token = tokenizer.pad_token or tokenizer.eos_token
    model = AutoModelForCausalLM.from_pretrained(base, dtype="float32")
    # Frozen embeddings make a small model train much faster.
    model.get_input_embeddings().requires_grad_(False)
    model.get_output_embeddings().requires_grad_(False)
    if lora:
        model = get_peft_model(model, LoraConfig(r=32, lora_alpha=64, target_modules="all-linear"))

    def encoded(record: dict) -> dict[str, list[int]]:
        if "messages" in record:
            text = tokenizer.apply_chat_template(record["messages"], tokenize=False)
        else:
            text = record["text"] + tokenizer.eos_token
        ids = tokenizer(text)["input_ids"]
        return {"input_ids": ids, "labels": ids}

    lines = [line for path in files for line in path.read_bytes().splitlines()]
    settings = TrainingArguments(
        out,
        num_train_epochs=1,
        per_device_train_batch_size=8,
        learning_rate=1e-3 if lora else 1e-4,
        warmup_steps=5,
        save_strategy="no",
        dataloader_pin_memory=False,
        seed=seed,
    )
    data = [encoded(json.loads(line)) for line in lines]
    Trainer(model, settings, DataCollatorForSeq2Seq(tokenizer), data).train()
    model.save_pretrained(out)
    tokenizer.save_pretrained(out)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--lora", action="store_true")
    fine_tune(**vars(parser.parse_args()))
