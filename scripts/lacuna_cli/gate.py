"""`lacuna gate`."""

from contextlib import ExitStack
from itertools import pairwise
from pathlib import Path
from typing import Annotated, Any

import typer
from typer.core import TyperCommand

from lacuna_cli.common import FAILED, TrustRemoteCode
from lacuna_eval.io.output import new_file, remove_earlier
from lacuna_eval.io.progress import notice


class Command(TyperCommand):
    """Removes the files of an earlier decision first, so that no error can leave a pass behind."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        words = [word for each in args for word in each.split("=", each.startswith("--"))]
        for flag, value in pairwise(words):
            if flag in ("--junit", "--record") and "--help" not in args:
                from lacuna_eval.gate.decision import GATE

                remove_earlier(Path(value), f'"{GATE}"')  # both files open with that name
        return super().parse_args(ctx, args)


def gate(
    results: Annotated[Path, typer.Argument(help="results.json, or its folder.")],
    model: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Fail unless the results are for this model.")
    ] = None,
    policy: Annotated[
        str, typer.Option(metavar="FILE", help="A YAML file, default, without-gold or own-model.")
    ] = "default",
    require: Annotated[
        list[str] | None,
        typer.Option(metavar="RULE", help="One more, as 'residue.worst<=0.2'. May be repeated."),
    ] = None,
    junit: Annotated[Path | None, typer.Option(metavar="FILE", help="Write JUnit XML.")] = None,
    record: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write what gave the decision, as JSON.")
    ] = None,
    trust_remote_code: TrustRemoteCode = False,
) -> None:
    """Exit 0 if results meet every rule, and else 1. By default: erased and kept, under full."""
    from lacuna_eval.gate.decision import as_junit, decide

    decision = decide(results, policy, require or (), model, trust_remote_code)
    with ExitStack() as files:
        for path, text in (
            (junit, as_junit(decision)),
            (record, decision.model_dump_json(indent=2)),
        ):
            if path:
                files.enter_context(new_file(path)).write_text(text, "utf-8")
    if decision.release.lacks_certificate:
        notice("warning: these results are from a release that has not passed its certificate.")
    for finding in decision.findings:
        print(f"{'ok' if finding.passed else 'FAILED':6}  {finding.rule}: {finding.figure}")
    print(f"gate: {'passed' if decision.passed else 'FAILED'}")
    raise typer.Exit(0 if decision.passed else FAILED)
