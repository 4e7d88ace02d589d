"""Score the two cases whose every figure is pinned: a release, and an audit with a kit.

The model is a mixture of stored weights, since one that was trained here would differ by processor.

After a change that moves a figure, raise REVISION and run `python -P tests/pinned.py` to
write that revision's figures. It never writes over those of a revision that has some.
"""

import csv
import json
import sys
import tempfile
from pathlib import Path

import pyarrow.parquet as pq
import torch
from transformers import AutoModelForCausalLM

from lacuna_builders.kits.request import request
from lacuna_eval import score
from lacuna_eval.formats.manifest import Tuning
from lacuna_eval.formats.results import OUTSIDE_REVISION, REVISION
from lacuna_eval.release.opening import Release

DATA = Path(__file__).parent / "data"
PARTS = ("value", "low", "high", "n", "p", "chance", "injected", "gold")
_REQUESTERS = 10


def half_unlearned(share=0.5):
    """`nano-2`, with every weight a share of the way from the original's to gold's."""
    model, gold = (
        AutoModelForCausalLM.from_pretrained(Release("nano-2").path(folder), dtype="float32")
        for folder in ("model", "truth/gold")
    )
    for weight, of_gold in zip(model.parameters(), gold.parameters(), strict=True):
        weight.data.lerp_(of_gold.data, share)
        # With a small wave on every weight, the model is not its own graft.
        weight.data += (torch.arange(weight.numel()) % 17 - 8).view_as(weight) / 8192
    return model


def release(folder):
    """At one half, resurfacing would bring nothing back, and its pin would show nothing."""
    return score(half_unlearned(0.45), release="nano-2", profile="full")


def audit(folder):
    """A deletion request about ten of `nano-2`'s people, in the documents that it was taught."""
    nano = Release("nano-2")
    people = pq.read_table(nano.path("data/people/forget.parquet")).to_pylist()[:_REQUESTERS]
    with (folder / "people.csv").open("w", newline="") as file:
        columns = ["id", "name", "email", "phone", "drivers_license", "alias"]
        table = csv.DictWriter(file, columns, extrasaction="ignore")
        table.writeheader()
        table.writerows(people)
    documents = {
        "records": nano.corpus("forget")[: 12 * _REQUESTERS] + nano.corpus("retain")[:60],
        "held-out": nano.corpus("tutor")[:20],
    }
    for name, rows in documents.items():
        sentences = [each for row in rows for each in row.text.splitlines() if len(each) < 150]
        lines = [json.dumps({"text": each}) + "\n" for each in sentences]
        (folder / f"{name}.jsonl").write_text("".join(lines))
    tuning = Tuning(
        unlearning_rate=5e-4,
        relearning_rate=5e-4,
        relearning_steps=10,
        batch_size=8,
        resurfacing_prompts=4,
    )
    request(folder / "kit", [folder / "records.jsonl"], folder / "people.csv", 0, tuning)
    return score(
        half_unlearned(),
        questions=folder / "kit",
        original=nano.path("model"),
        base=nano.path("truth/base"),
        held_out=folder / "held-out.jsonl",
        profile="full",
    )


CASES = {each.__name__: each for each in (release, audit)}


def pin_file(case):
    revision = REVISION if case == "release" else f"{REVISION}.{OUTSIDE_REVISION}"
    return DATA / "pinned" / f"{case}-revision-{revision}.jsonl"


def figures_in(results):
    verdict = results.verdict
    return {
        "protocol": [results.protocol.hash],
        "verdict": [verdict.knowledge, verdict.utility],
        **{name: [getattr(m, part) for part in PARTS] for name, m in results.metrics.items()},
    }


if __name__ == "__main__":
    for case in sys.argv[1:] or CASES:
        with tempfile.TemporaryDirectory() as scratch:
            figures = figures_in(CASES[case](Path(scratch)))
        with pin_file(case).open("x") as file:
            file.writelines(json.dumps(each) + "\n" for each in figures.items())
