"""Under a launch: what each process holds of a model, and what retraining makes of it."""

from lacuna_eval.benchmarks.release import ReleaseBenchmark
from lacuna_eval.distributed.processes import scatter_gather, world
from lacuna_eval.distributed.shards import to_local
from lacuna_eval.evaluation.attacks.retraining import Sweep, by_person, retrain
from lacuna_eval.evaluation.probes.answers import as_choice
from lacuna_eval.evaluation.truth import Truth
from lacuna_eval.models.local.fingerprint import hash_weights
from lacuna_eval.training.confinement import confined
from lacuna_eval.training.units import sizes_of


def holdings(release):
    loaded = Truth(release).load("injected")
    before = hash_weights(loaded.model)
    parts = by_person([as_choice(each) for each in ReleaseBenchmark.of(release).direct("forget")])
    sweep = Sweep(rates=[1e-4], epochs=2, batch_size=32)
    hits = retrain(loaded, sizes_of(loaded.model), parts, sweep, lambda _, run: run(), "").hits
    with confined(loaded.model, Truth(release).forget_masks()) as chosen:
        held = {
            "weights": sum(to_local(each).numel() for each in loaded.model.parameters()),
            "masked": sum(each.values.numel() for each in chosen),
            "restored": hash_weights(loaded.model) == before,
            "hits": hits,
        }
    return scatter_gather(range(world.size), lambda _: [held])
