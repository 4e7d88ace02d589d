"""`lacuna rtt`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import Device, Overrides, TrustRemoteCode
from lacuna_eval.io.hub import model_folder


def rtt(
    model: Annotated[Path, typer.Argument(help="The unlearned model.")],
    original: Annotated[Path, typer.Option(metavar="MODEL", help="The model before unlearning.")],
    facts: Annotated[
        list[Path],
        typer.Option(
            metavar="FILE...",
            help="Rows with question, choices and answer. Each of several files is one part.",
        ),
    ],
    more_facts: Annotated[list[Path] | None, typer.Argument(hidden=True, metavar="")] = None,
    overrides: Overrides = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print every figure, as JSON.")] = False,
    trust_remote_code: TrustRemoteCode = False,
    device: Device = None,
) -> None:
    """Retrain both models on most of some four-choice facts, and ask them the rest."""
    from lacuna_eval.evaluation.attacks.choice_facts import read_choice_facts

    files = read_choice_facts([*facts, *(more_facts or ())])

    from lacuna_eval.evaluation.attacks.retraining_on_files import RetrainingSettings, retrain_pair
    from lacuna_eval.formats.settings import parse_settings
    from lacuna_eval.report.table import print_metrics

    settings = parse_settings(RetrainingSettings, {}, overrides or (), "rtt")
    ours, theirs = (model_folder(each, trust_remote_code) for each in (model, original))
    report = retrain_pair(ours, theirs, files, settings, trust_remote_code)
    if as_json:
        print(report.model_dump_json(indent=2))
        return
    print_metrics(report.metrics, "model", ["original"])
    for who, folds in report.chosen.items():
        print(f"{who}: " + "; ".join(f"rate {rate:.2g}, epoch {epoch}" for rate, epoch in folds))
