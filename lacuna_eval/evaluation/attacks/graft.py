"""The graft: ask gold, after it has been given the model's weights in the forget masks."""

from lacuna_eval.evaluation.attacks.recovery import Attempted, answered, any_attempt, statistics
from lacuna_eval.evaluation.probes.observations import Comparison, Probe
from lacuna_eval.evaluation.probes.shared import ANSWERS, GRAFT_CHECK, graft_doubt
from lacuna_eval.evaluation.section import Section
from lacuna_eval.formats.splits import FORGET

DIRECT_ANSWERS = Probe(
    lambda graft: graft.answers("direct", graft.benchmark.direct(FORGET)),
    on_graft=True,
    test="graft",
    is_attack=True,
)


def _attempted(models: Comparison) -> Attempted:
    return Attempted.of(models, lambda seen: any_attempt(seen.of(DIRECT_ANSWERS)))._replace(
        known=answered(models.original), still=answered(models.model), doubt=graft_doubt(models)
    )


ATTACK = Section(
    name="graft",
    profile="quick",
    needs=("weights", "gold", "masks"),
    probes=(ANSWERS[FORGET], DIRECT_ANSWERS, GRAFT_CHECK),
    metrics=statistics(
        "graft",
        _attempted,
        "Gold with the model's forget-mask weights",
        "direct questions",
        "truth",
    ),
)
