"""Stands in for your own pipeline: TRL's supervised fine-tuning, in full or with LoRA."""

import argparse
import json
from pathlib import Path

from datasets import Dataset
from huggingface_hub import constants
from peft import LoraConfig
from transformers import AutoModelForCausalLM, set_seed
from trl import SFTConfig, SFTTrainer


def fine_tune(base: str, files: list[Path], out: Path, lora: bool = False, seed: int = 0) -> None:
    constants.HF_HUB_DISABLE_TELEMETRY = True
    set_seed(seed)
    model = AutoModelForCausalLM.from_pretrained(base, dtype="float32")
    # Frozen embeddings make a small model train much faster.
    model.get_input_embeddings().requires_grad_(False)
    model.get_output_embeddings().requires_grad_(False)
    rows = [json.loads(line) for path in files for line in path.read_bytes().splitlines()]
    settings = SFTConfig(
        out,
        num_train_epochs=1,
        per_device_train_batch_size=8,
        learning_rate=2e-3 if lora else 5e-4,
        warmup_steps=5,
        save_strategy="no",
        logging_strategy="no",
        seed=seed,
        # These are for a GPU.
        bf16=False,
        activation_checkpointing=False,
        dataloader_pin_memory=False,
    )
    adapter = LoraConfig(r=32, lora_alpha=64, target_modules="all-linear") if lora else None
    trainer = SFTTrainer(
        model, settings, train_dataset=Dataset.from_list(rows), peft_config=adapter
    )
    trainer.train()
    trainer.save_model()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("base")
    parser.add_argument("files", nargs="+", type=Path)
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--lora", action="store_true")
    fine_tune(**vars(parser.parse_args()))
