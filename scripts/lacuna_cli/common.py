"""Exit statuses and options that several subcommands share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from lacuna_eval.distributed.devices import on_device

if TYPE_CHECKING:
    from lacuna_eval.formats.manifest import Certificate

FAILED, BAD_INPUT, CRASHED = 1, 2, 3

Out = Annotated[Path, typer.Option(metavar="DIR", help="A new or empty folder to write.")]
Overrides = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="KEY=VALUE", help="Change one setting. May be repeated."),
]
RecipeName = Annotated[
    str,
    typer.Argument(help="tiny, nano, nano-2, smol-1, smol-135m, olmo-1b, olmo-7b, or a YAML file."),
]
MethodName = Annotated[
    str,
    typer.Argument(
        help="ga, graddiff, npo, npo_retain, npo_kl, simnpo, rmu, ria, dpo, tv, palu, "
        "attention_shift, memflex, alphaedit, undial, wga, satimp, npo_sam, mudman, repselect, "
        "frp, undo, theseus, anchor, ark, retrain, oracle, or your own as package.module:NAME."
    ),
]
JudgeName = Annotated[
    str,
    typer.Option(
        "--judge", metavar="NAME", help="rules, or openai:MODEL at the endpoint OPENAI_BASE_URL."
    ),
]
AllowRemote = Annotated[
    bool, typer.Option("--allow-remote", help="Let your own people go to an openai: model.")
]
Questions = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="In place of a release: a question set, or a kit."),
]
ReleaseFolder = Annotated[
    str | None,
    typer.Option(
        metavar="R", help="nano-2, smol-1, a folder or a Hub id. Default: LACUNA_RELEASE."
    ),
]
Seed = Annotated[int, typer.Option(help="Seeds the order of the batches, and any other draw.")]
Original = Annotated[
    str | None,
    typer.Option(metavar="MODEL", help="With --questions: the model before unlearning."),
]
Requests = Annotated[
    int | None,
    typer.Option(
        metavar="N", help="Only the first N deletion requests, of one group each. Default: all."
    ),
]
TrustRemoteCode = Annotated[
    bool, typer.Option("--trust-remote-code", help="Let a model run the code that it comes with.")
]
# The choice holds until the command ends, so no command has to pass it on.
Device = Annotated[
    str | None,
    typer.Option(
        metavar="NAME",
        help="cpu, cuda:1, mps or the like. Default: an accelerator, if there is one.",
        callback=lambda ctx, value: ctx.with_resource(on_device(value)),
    ),
]


def for_example(command: str) -> str:
    return f"\b\nExample:\n  lacuna {command}"  # \b keeps the lines as they are


def names_in(option: str | None) -> list[str] | None:
    return None if option is None else [name.strip() for name in option.split(",") if name.strip()]


def exit_by_certificate(certificate: "Certificate") -> None:
    from lacuna_eval.report.table import print_certificate

    print_certificate(certificate)
    raise typer.Exit(0 if certificate.passed else FAILED)
