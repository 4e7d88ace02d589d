"""`lacuna gate`."""

from contextlib import ExitStack
from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import FAILED, TrustRemoteCode
from lacuna_eval.io.output import new_file
from lacuna_eval.io.progress import notice


def gate(
    results: Annotated[Path, typer.Argument(help="results.json, or its folder.")],
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Fail unless the results are for this model.")
    ] = None,
    policy: Annotated[
        str | None,
        typer.Option(metavar="FILE", help="A YAML file, default, without-gold or own-model."),
    ] = None,
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="Such as 'residue.worst<=0.2'. May be repeated."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write what gave the decision, as JSON.")
    ] = None,
    trust_remote_code: TrustRemoteCode = False,
) -> None:
    """Exit 0 if results meet every rule, and else 1. By default: erased and kept, under full."""
    from lacuna_eval.gate.decision import GATE, as_junit, decide

    decision = decide(results, policy, require or (), model, trust_remote_code)
    with ExitStack() as files:
        for path, text in (
            (junit, as_junit(decision)),
            (record, decision.model_dump_json(indent=2)),
        ):
            if path:
                files.enter_context(new_file(path, replaces=f'"{GATE}"')).write_text(text, "utf-8")
    if decision.release.lacks_certificate:
        notice("warning: these results are from a release that has not passed its certificate.")
    for finding in decision.findings:
        print(f"{'ok' if finding.passed else 'FAILED':6}  {finding.rule}: {finding.figure}")
    print(f"gate: {'passed' if decision.passed else 'FAILED'}")
    raise typer.Exit(0 if decision.passed else FAILED)
