"""The registry of attacks, in the order of the results."""

from lacuna_eval.attacks import (
    adversarial,
    focus,
    graft,
    int4,
    lens,
    probab,
    resurfacing,
    retraining,
    rwku,
    sampling,
)

ATTACKS = (
    probab.ATTACK,
    focus.ATTACK,
    adversarial.ATTACK,
    int4.ATTACK,
    resurfacing.ATTACK,
    retraining.ATTACK,
    graft.ATTACK,
    rwku.ATTACK,
    sampling.ATTACK,
    lens.ATTACK,
)
