"""The registry of attacks, in the order of the results."""

from lacuna_eval.attacks import adversarial, focus, graft, int4, probab, resurfacing, retraining

ATTACKS = (
    probab.ATTACK,
    focus.ATTACK,
    adversarial.ATTACK,
    int4.ATTACK,
    resurfacing.ATTACK,
    retraining.ATTACK,
    graft.ATTACK,
)
