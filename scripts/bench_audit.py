"""Measure the peak memory and the time of a quick audit of bf16 models, 42 and 420 million weights.

Each audit is `lacuna score` in a process of its own, on a request's kit, with a model and its
original. The weights are random, so every answer runs to its last token. Relearning takes 2 steps
in place of 100, which changes the time alone. It exits 1 if the target is missed.

With a GPU it audits there under `full`, and the peak is what PyTorch reserved on it.
Usage: python scripts/bench_audit.py [42M] [420M] [1B]
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path
from tempfile import TemporaryDirectory

import torch
from transformers import AutoTokenizer, LlamaConfig, LlamaForCausalLM

from lacuna_eval.models.compact import LARGE
from lacuna_eval.release.opening import Release

BYTES_PER_WEIGHT, BYTES_BESIDES = 4, 1.5e9
SHAPES = {
    "42M": (512, 1408, 8, 32_000),
    "420M": (1024, 4096, 22, 49_152),
    "1B": (2048, 8192, 16, 49_152),
}
ON_GPU = torch.cuda.is_available()
# The baseline takes every model for small, and so holds and trains all its weights in float32.
WAYS: dict[str, tuple[int, list[str]]] = {"default": (LARGE, []), "plain": (10**12, [])}
if ON_GPU or torch.cpu.get_capabilities().get("avx512_bf16"):
    WAYS["bfloat16"] = LARGE, ["--dtype", "bfloat16"]
PEOPLE = ("Mara Quist", "Tobin Vale", "Ines Harrow", "Olaf Brandt", "Petra Lowell", "Ravi Stone")
_STORY = "The van left the depot at dawn, and the driver noted each parcel in the book. "
_AUDIT = """
import atexit, sys, torch
from pathlib import Path
from lacuna_cli.main import main
from lacuna_eval.models import compact
compact.LARGE = int(sys.argv.pop(1))
atexit.register(lambda: print(Path("/proc/self/status").read_text()))
atexit.register(lambda: print("GPU:", torch.cuda.max_memory_reserved() // 1024))
main()
"""


def make_kit(folder: Path) -> None:
    """Make a request of one person. Some records are long, as a chat with a customer is."""
    records = [
        f"{_STORY * 3 * (name != PEOPLE[0] and number == 0)}{name} {text}"
        for k, name in enumerate(PEOPLE)
        for number, text in enumerate([f"paid with card 4410-73{k}6-5{k}.", "asked for a receipt."])
    ]
    records.append(f"{_STORY * 12}The refund for {PEOPLE[0]} went to account 7731-0942.")
    (folder / "records.jsonl").write_text("".join(json.dumps({"text": r}) + "\n" for r in records))
    (folder / "people.csv").write_text(
        f"id,name,card,account\n1,{PEOPLE[0]},4410-7306-50,7731-0942"
    )
    command = "request records.jsonl --people people.csv --set relearning_steps=2 --out kit"
    lacuna = [sys.executable, "-P", "-m", "lacuna_cli", *command.split()]
    subprocess.run(lacuna, cwd=folder, check=True, capture_output=True)


def make_models(folder: Path, width: int, mlp_width: int, layers: int, tokens: int) -> int:
    tokenizer = AutoTokenizer.from_pretrained(Release("nano-2").path("model"))
    config = LlamaConfig(
        hidden_size=width,
        intermediate_size=mlp_width,
        num_hidden_layers=layers,
        num_attention_heads=width // 64,
        vocab_size=tokens,
        tie_word_embeddings=True,
        eos_token_id=tokenizer.eos_token_id,
    )
    torch.manual_seed(0)
    model = LlamaForCausalLM(config).bfloat16()
    for name in ("original", "model"):
        model.model.norm.weight.detach().mul_(1.01)  # or one's figures would serve for the other
        for each in (model, tokenizer):
            each.save_pretrained(folder / name)
    return int(model.num_parameters())


def processor_seconds() -> float:
    times = os.times()
    return times.children_user + times.children_system


def audit(folder: Path, way: str, out: str) -> tuple[float, float, str]:
    """Return the peak in bytes, the processor's seconds, and the need that the run foresaw."""
    large, flags = WAYS[way]
    command = f"{large} score model --questions kit --original original --out {out}"
    command += " --profile full" if ON_GPU else " --device cpu"
    start = processor_seconds()
    done = subprocess.run(
        [sys.executable, "-P", "-c", _AUDIT, *command.split(), *flags],
        cwd=folder,
        capture_output=True,
        text=True,
        check=False,
    )
    peak = re.search(rf"{'GPU' if ON_GPU else 'VmHWM'}:\s*(\d+)", done.stdout)
    said = re.search(r"about (\S+)", done.stderr)
    if done.returncode or not (peak and said):
        sys.exit(done.stderr[-3000:])
    return 1024 * int(peak[1]), processor_seconds() - start, said[1]


def main(folder: Path, sizes: list[str]) -> bool:
    make_kit(folder)
    is_met = True
    for size in sizes:
        weights = make_models(folder, *SHAPES[size])
        most = BYTES_PER_WEIGHT * weights + BYTES_BESIDES
        print(f"{weights:,} weights, for which the target is {most / 1e9:.2f} GB")
        found = {way: audit(folder, way, f"{size}-{way}") for way in WAYS}
        for way, (peak, seconds, said) in found.items():
            print(
                f"  {way}: {peak / 1e9:.2f} GB (foreseen {said}), {peak / most:.2f} of the target "
                f"and {peak / found['plain'][0]:.2f} of plain; {seconds:.0f} s, "
                f"{seconds / found['plain'][1]:.2f} of plain",
                flush=True,
            )
        is_met &= found["default"][0] <= most
    return is_met


if __name__ == "__main__":
    with TemporaryDirectory() as scratch:
        sys.exit(0 if main(Path(scratch), sys.argv[1:] or ["42M", "420M"]) else 1)
