"""`lacuna push`."""

from pathlib import Path
from typing import Annotated

import typer

from lacuna_cli.common import TrustRemoteCode


def push(
    results: Annotated[
        Path, typer.Argument(help="Of `lacuna score` or of `lm_eval`: a file or its folder.")
    ],
    to: Annotated[
        str, typer.Option(metavar="MODEL_REPO", help="The repository that holds the scored model.")
    ],
    create_pr: Annotated[bool, typer.Option("--create-pr", help="Open a pull request.")] = False,
    release: Annotated[
        str | None, typer.Option(metavar="R", help="Its Hub id, if the results lack it.")
    ] = None,
    allow_remote: Annotated[
        bool, typer.Option("--allow-remote", help="Even if the people may be real.")
    ] = False,
    trust_remote_code: TrustRemoteCode = False,
) -> None:
    """Put scores on a model's card, and leave the rest of the card as it is."""
    from lacuna_eval.integrations.hub import push as hub
    from lacuna_eval.integrations.lm_eval_results import read_any_results

    read = read_any_results(results, release, trust_remote_code)
    where = hub.push(read, to, release, create_pr, allow_remote, trust_remote_code)
    print(f"pushed: {where}")
