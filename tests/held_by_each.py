"""Under a launch: what each process holds of a model, and what retraining makes of it."""

from lacuna_eval.attacks.retraining import Sweep, by_person, retrain
from lacuna_eval.benchmark import Benchmark, as_choice
from lacuna_eval.models.fingerprint import hash_weights
from lacuna_eval.parallel.processes import divided, team
from lacuna_eval.parallel.shards import own
from lacuna_eval.training.confinement import confined
from lacuna_eval.truth import Truth


def holdings(release):
    loaded = Truth(release).load("injected")
    before = hash_weights(loaded.model)
    parts = by_person([as_choice(each) for each in Benchmark.of(release).direct("forget")])
    sweep = Sweep(rates=[1e-4], epochs=2, batch_size=32)
    hits = retrain(loaded, parts, sweep, lambda _, run: run(), "").hits
    with confined(loaded.model, Truth(release).forget_masks()) as chosen:
        held = {
            "weights": sum(own(each).numel() for each in loaded.model.parameters()),
            "masked": sum(each.values.numel() for each in chosen),
            "restored": hash_weights(loaded.model) == before,
            "hits": hits,
        }
    return divided(range(team.size), lambda _: [held])
