"""A user's model among the baselines that come with a named release."""

from lacuna_eval.errors import LacunaError
from lacuna_eval.evaluation.labels import COLUMNS
from lacuna_eval.formats.baselines import COST, Baselines, Run
from lacuna_eval.formats.results import Results
from lacuna_eval.io.progress import notice
from lacuna_eval.release.named import baselines_for
from lacuna_eval.report.plots import as_svg
from lacuna_eval.report.pools import pooled, references
from lacuna_eval.report.scatter import scatter

RANKED_BY = COLUMNS[0]


def baselines_of(results: Results) -> Baselines | None:
    return baselines_for(results.release.id) if results.release.is_built else None


def comparable_baselines(results: Results) -> list[Run]:
    if not (stored := baselines_of(results)):
        notice(f"{results.release.name} comes with no baselines, so only your rows are compared.")
        return []
    if not (runs := stored.under(results.protocol.hash)):
        raise LacunaError(
            f"No baseline was scored under protocol {results.protocol.hash}. Score again with this "
            f"version, under --profile {' or '.join(stored.protocols)} and no option that changes "
            "the protocol, such as --only, --judge or --requests."
        )
    return runs


def among_baselines(results: Results) -> list[str]:
    """Plots of the model as one point among them, by the best figures that it has."""
    if not (stored := baselines_of(results)) or "requests" in results.protocol.settings:
        return []
    run = Run.of(results, results.metrics)
    pools = [
        *pooled([run]),
        *pooled(stored.most_thorough(), is_baseline=True),
        *references(results),
    ]

    def first_of(*names: str) -> list[str]:
        return [name for name in names if run.metrics.get(name) is not None][:1]

    return [
        as_svg(scatter)(pools, across, up)
        for up in first_of(RANKED_BY, "accuracy.forget.sh")
        for across in (
            *first_of("utility.bystanders", "utility.retain", "accuracy.retain.sh"),
            *first_of(COST),
        )
    ]
