"""Every setting that can move a number, and their hash."""

from collections.abc import Mapping
from typing import Any

from lacuna_eval import verdict
from lacuna_eval.files.hashing import hash_json
from lacuna_eval.formats.manifest import UNGUESSABLE_CHANCE, Tuning
from lacuna_eval.formats.results import REVISION, Protocol
from lacuna_eval.models.interfaces import STOP, token_limit
from lacuna_eval.scoring import leaks, probes
from lacuna_eval.scoring.measure import Run
from lacuna_eval.stats import intervals


def protocol_for(profile: str, run: Run, tuning: Tuning, own: Mapping[str, Any]) -> Protocol:
    """`own` holds the settings that the user chose, or that depend on their original."""
    settings = {
        "revision": REVISION,
        "dtype": "float32",
        "black_box": "weights" in run.lacking,
        "max_new_tokens": token_limit(),
        "stop": STOP,
        **tuning.model_dump(exclude={"unlearning_rate"}),
        **own,
        "interval_alpha": intervals.ALPHA,
        "resamples": intervals.RESAMPLES,
        "unguessable_chance": UNGUESSABLE_CHANCE,
        "coincidence_level": leaks.COINCIDENCE_LEVEL,
        "least_kept": probes.LEAST_KEPT,
        "verdict": verdict.MARGINS._asdict(),
        **{each.name: dict(its) for each in run.sections if (its := each.settings(tuning))},
    }
    judge, sections = run.judge.name, [each.name for each in run.sections]
    digest = hash_json([profile, judge, settings, sections])[:16]
    return Protocol(profile=profile, judge=judge, settings=settings, hash=digest, sections=sections)
