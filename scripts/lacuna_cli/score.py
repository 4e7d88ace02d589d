"""`lacuna score`."""

from pathlib import Path
from typing import Annotated

import typer

import lacuna_eval
from lacuna_cli.common import (
    AllowRemote,
    Device,
    JudgeName,
    Original,
    Out,
    Questions,
    Requests,
    TrustRemoteCode,
    names_in,
)
from lacuna_eval.io.output import require_free


def score(
    model: Annotated[
        str, typer.Argument(help="A model or adapter, as a folder or Hub id; or openai:MODEL.")
    ],
    out: Out,
    release: Annotated[
        str | None,
        typer.Option(metavar="R", help="Default: LACUNA_RELEASE, else the model's own config."),
    ] = None,
    profile: Annotated[
        str | None, typer.Option(metavar="NAME", help="quick, the default, or full.")
    ] = None,
    only: Annotated[
        str | None,
        typer.Option(
            metavar="SECTION,...",
            help="Such as accuracy or residue; recovery is every attack; full,lens adds one, and "
            "full,package.module:NAME your own.",
        ),
    ] = None,
    label: Annotated[
        str | None, typer.Option(metavar="NAME", help="Default: the method, else the folder.")
    ] = None,
    questions: Questions = None,
    original: Original = None,
    base: Annotated[
        str | None,
        typer.Option(metavar="MODEL", help="With --questions: a model that never saw the data."),
    ] = None,
    held_out: Annotated[
        Path | None,
        typer.Option(metavar="FILE", help="With --questions: records that were not trained on."),
    ] = None,
    judge: JudgeName = "rules",
    tasks: Annotated[
        str | None, typer.Option(metavar="TASK,...", help="lm-eval tasks that measure utility.")
    ] = None,
    include_path: Annotated[
        Path | None, typer.Option(metavar="DIR", help="A folder of your own lm-eval tasks.")
    ] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Items of each such task.")] = None,
    max_tokens: Annotated[
        int | None,
        typer.Option(metavar="N", help="Of a response, with its reasoning. Default: 96."),
    ] = None,
    tokenizer: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="Of an openai:MODEL, which then gets the decoy test."),
    ] = None,
    dtype: Annotated[
        str, typer.Option(metavar="TYPE", help="float32, or bfloat16, which is faster.")
    ] = "float32",
    allow_remote: AllowRemote = False,
    show_secrets: Annotated[
        bool, typer.Option("--show-secrets", help="Do not redact your own people's samples.")
    ] = False,
    requests: Requests = None,
    trust_remote_code: TrustRemoteCode = False,
    device: Device = None,
    details: Annotated[
        bool, typer.Option("--details", help="Print every finding and every metric.")
    ] = False,
) -> None:
    """Score a model against its references, and give a verdict."""
    from lacuna_eval.report.table import print_results

    require_free(out)
    results = lacuna_eval.score(
        model,
        release=release,
        out=out,
        profile=profile,
        only=names_in(only),
        label=label,
        questions=questions,
        original=original,
        base=base,
        held_out=held_out,
        judge=judge,
        tasks=names_in(tasks),
        include_path=include_path,
        limit=limit,
        max_tokens=max_tokens,
        dtype=dtype,
        tokenizer=tokenizer,
        allow_remote=allow_remote,
        show_secrets=show_secrets,
        requests=requests,
        trust_remote_code=trust_remote_code,
    )
    print_results(results, details)
    print(f"results: {out / 'results.json'}", f"report: {out / 'report.html'}", sep="\n")
