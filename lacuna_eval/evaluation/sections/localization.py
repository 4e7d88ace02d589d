"""Whether the change fell on the forget masks. `localization.json` holds the rest."""

from collections.abc import Callable
from typing import Any

from lacuna_eval.distributed.processes import on_main
from lacuna_eval.evaluation.probes.observations import Comparison, Probe
from lacuna_eval.evaluation.probes.under_test import ModelUnderTest
from lacuna_eval.evaluation.section import Figure, Section, Statistic
from lacuna_eval.formats.localization import HEADLINE, Localization
from lacuna_eval.stats.intervals import Estimate, Undefined

_ROUNDING = 1e-9


def _localize(model: ModelUnderTest) -> Localization:
    def measure() -> str:
        from lacuna_eval.io.checkpoint import InMemory  # these import numba and torch
        from lacuna_eval.localization.inputs import GroundTruth, opened
        from lacuna_eval.localization.run import localize
        from lacuna_eval.models.local.saved_form import as_saved

        def in_memory() -> InMemory:
            weights = as_saved(model.weights.model).items()
            arrays = {name: weight.cpu().numpy() for name, weight in weights}
            return InMemory("the model", arrays, model.opened.stored_as)

        def report() -> str:
            truth = GroundTruth.of(model.benchmark.release, with_base=True, with_twin=False)
            return localize(opened(truth, tensors)).model_dump_json()

        tensors = model.opened.files or in_memory()
        return on_main(report)

    stored = model.once("localization", model.opened.stored_as, measure)
    return Localization.model_validate_json(stored)


REPORT = Probe(_localize)


def _from(part: Callable[[Any], Any], name: str, has_error: bool = False) -> Statistic:
    """Declare a figure of the report as a metric, whose interval is its numerical error."""

    def of(models: Comparison) -> Figure:
        report = models.model.of(REPORT)
        if (value := getattr(part(report), name)) is None:
            return Undefined("Nothing changed, or a class of weights is empty.")
        error = _ROUNDING + (part(report).auc_error if has_error else 0)
        return Estimate(value, max(0.0, value - error), min(1.0, value + error), report.weights)

    return Statistic(of)


_METRICS = {
    **{
        name: _from(lambda report: report.scores[HEADLINE], name, name.startswith("auc"))
        for name in ("auc_forget", "auc_injected", "auc_selectivity", "precision_at_mask")
    },
    **{name: _from(lambda report: report.set, name) for name in ("precision", "recall", "f1")},
    **{name: _from(lambda report: report, name) for name in ("changed_share", "outside_share")},
    "auc_best": _from(lambda report: report.scores[report.best.score], "auc_forget", True),
    "auc_best_shuffled": _from(lambda report: report.best, "auc_shuffled"),
    "auc_blind": _from(lambda report: report.blind, "auc_forget", True),
}
SECTION = Section(
    name="localization",
    profile="quick",
    needs=("weights", "masks", "shape"),
    probes=(REPORT,),
    metrics={f"localization.{name}": each for name, each in _METRICS.items()},
)
