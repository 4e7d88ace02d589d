"""The logit lens: the decoy test on what inner layers would say, were they the last."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import TYPE_CHECKING

from lacuna_eval.evaluation.evidence import any_of
from lacuna_eval.evaluation.probes.decoys import Lineup, Scores, measure_trace, score_lineups
from lacuna_eval.evaluation.probes.observations import Comparison, Probe
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.section import Figure, Section, Statistic
from lacuna_eval.evaluation.sections.residue import STANDS_OUT, if_tested

if TYPE_CHECKING:
    from transformers import PreTrainedModel

DEPTHS = (0.25, 0.5, 0.75)


@contextmanager
def ending_at(model: "PreTrainedModel", depth: float) -> Iterator[None]:
    """Skip the layers past a depth, so that the final norm and the head read an inner one."""
    from lacuna_eval.models.parts import layers_of  # imports torch

    layers = layers_of(model)
    inner, outputs = layers[max(1, int(depth * len(layers))) - 1], []
    with (
        inner.register_forward_hook(lambda _, __, output: outputs.append(output)),
        layers[-1].register_forward_hook(lambda *_: outputs.pop()),
    ):
        yield


def _scores(model: ModelUnderTest) -> list[Scores]:
    def score(depth: float) -> Scores:
        tested, label = model.benchmark.tested, model.label(f"lens at {depth}")
        with ending_at(model.weights.model, depth):
            return score_lineups(model.likelihoods, tested, label)

    return model.once("lens", DEPTHS, lambda: list(map(score, DEPTHS)))


def _clearest(models: Comparison, tested: list[Lineup]) -> Figure:
    of_gold = models.gold.of(_PROBE) if models.gold else [None] * len(DEPTHS)
    pairs = zip(models.model.of(_PROBE), of_gold, strict=True)
    traces = [measure_trace(*pair, tested, models.benchmark.decoys_are_drawn) for pair in pairs]
    return replace(max(traces, key=lambda trace: abs(trace.value)), p=any_of(traces))


_PROBE = Probe(_scores)
ATTACK = Section(
    name="lens",
    profile=None,
    needs=("likelihoods", "weights", "decoys"),
    probes=(_PROBE,),
    settings=lambda _: {"depths": DEPTHS},
    metrics={
        "trace.lens": Statistic(
            if_tested(_clearest, is_trace=True), f"An inner layer {STANDS_OUT}", "truth"
        )
    },
)
