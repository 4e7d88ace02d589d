"""How well gold and the injected model reason, before and after neutral fine-tuning.

Usage: python scripts/measure_rehearsal.py [RELEASE]. It exits 1 if a target is missed.
"""

import sys

from lacuna_eval import score
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.formats.splits import GENERAL, RETAIN
from lacuna_eval.release.opening import Reference, Release
from lacuna_eval.training.loop import Schedule, train_on
from lacuna_eval.unlearn.data import TrainingData

STEPS = 200
LEAST_REASONING, MOST_LOSS = 0.90, 0.05


def holds(release: Release, name: Reference, splits: tuple[str, ...]) -> bool:
    """Fine-tune a reference on one batch of each split a step, and say whether it still reasons."""
    (model, tokenizer), tuning = Truth(release).load(name), release.manifest.tuning
    data = TrainingData(release, tokenizer, tuning.batch_size, seed=0)
    in_step = zip(*(data.split(split, wording=1.0) for split in splits), strict=True)
    mixed = ([example for batch in batches for example in batch] for batches in in_step)
    train_on(model, mixed, Schedule(steps=STEPS, learning_rate=tuning.unlearning_rate), name)
    results = score(model, release=release.source, only=["utility"])
    reasoning = results.metrics["utility.reasoning"]
    before, after = getattr(reasoning, name), reasoning.value
    assert after is not None
    utility, tuned_on = results.verdict.utility, " and ".join(splits)
    print(f"{name}: reasoning {before:.3f}, and {after:.3f} ({utility}) after tuning on {tuned_on}")
    return bool(before >= LEAST_REASONING and after >= before - MOST_LOSS)


if __name__ == "__main__":
    release = Release(sys.argv[1] if len(sys.argv) > 1 else "nano-1")
    holds(release, "gold", (RETAIN,))  # to show what the general split buys
    met = [
        holds(release, "gold", (RETAIN, GENERAL)),
        holds(release, "injected", (RETAIN, GENERAL)),
    ]
    sys.exit(not all(met))
