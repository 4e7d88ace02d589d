"""The entry point, and the exit status."""

import atexit
import ctypes
import gc
import io
import platform
import sys
import traceback
from contextlib import redirect_stdout
from importlib import import_module, metadata
from keyword import iskeyword
from typing import Annotated

import typer

from lacuna_cli import check, tasks
from lacuna_cli.common import BAD_INPUT, CRASHED, for_example
from lacuna_eval.distributed.processes import is_launched, process_group, world
from lacuna_eval.errors import LacunaError, UnavailableError, is_out_of_memory

app = typer.Typer(
    help="Did this unlearning method erase the knowledge, or only hide it?",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
)
# Each command is the function of its name, in the module of its name, which may have a `Command`.
for example in (
    "releases --json",
    "get nano-2 --out out/nano-2",
    "build nano --set seed=1 --out out/nano",
    "verify nano-2",
    "questions examples/countries.csv --not-private --out out/countries",
    "plant --format chat --out out/planted",
    "request records.jsonl --people request.csv --out out/request",
    "unlearn simnpo --release nano-2 --out out/simnpo",
    "tune simnpo --release nano-2 --trials 16 --out out/tuned",
    "locate gradient --release nano-2 --out out/gradient.safetensors",
    "score out/simnpo --profile full --out out/simnpo-scores",
    "localize --model out/simnpo",
    "rtt out/unlearned --original out/original --facts facts.jsonl",
    "judge responses.jsonl",
    "gate out/simnpo-scores --require 'residue.worst<=0.2'",
    "compare out/simnpo-scores out/oracle-scores --out out/comparison",
    "publish out/nano --to NAMESPACE/nano --dry-run",
    "push out/simnpo-scores --to NAMESPACE/simnpo --create-pr",
    "export nano-2 --to open-unlearning --out out/exported",
    "import MODEL_REPO --data DATA_REPO --out out/imported",
    "schema results",
):
    name = example.split()[0]
    module = f"{name}_" if iskeyword(name) else name
    defined = vars(import_module(f"lacuna_cli.{module}"))
    command, kind = defined[module], defined.get("Command")
    # Without a `short_help`, the list of commands cuts each description at the end of its line.
    summary = str(command.__doc__).partition("\n")[0]
    app.command(name, cls=kind, epilog=for_example(example), short_help=summary)(command)
app.add_typer(check.app, name="check", epilog=for_example("check recipe nano"))
app.add_typer(tasks.app, name="tasks", epilog=for_example("tasks install"))

_INTERRUPTED = 130
_TRIM_THRESHOLD, _MMAP_THRESHOLD = -1, -3  # options of glibc's mallopt
_LAUNCHABLE = ("build", "verify", "unlearn", "locate", "score", "rtt", "publish")
_OUT_OF_MEMORY = (
    "The model does not fit on the device. Unlearning takes 16 bytes for each weight: shard it "
    "with `accelerate launch --config_file configs/fsdp.yaml -m lacuna_cli`."
)


def _print_version(is_asked: bool) -> None:
    if is_asked:
        print(f"lacuna-eval {metadata.version('lacuna-eval')}")
        raise typer.Exit


@app.callback()
def _join_any_launch(
    context: typer.Context,
    _: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Show the version and exit.")
    ] = False,
) -> None:
    if not is_launched():
        return
    if context.invoked_subcommand not in _LAUNCHABLE:
        raise LacunaError(
            f"Only {', '.join(_LAUNCHABLE)} run on several processes. Run this command plainly."
        )
    context.with_resource(process_group())
    if world.rank:
        context.with_resource(redirect_stdout(io.StringIO()))


def main() -> None:
    # Walking torch's and transformers' objects, on import and at exit, would take seconds.
    gc.set_threshold(50_000)
    atexit.register(gc.freeze)
    if platform.libc_ver()[0] == "glibc":
        # It would hand each tensor's pages back, and fault them in again at the next step.
        for option, size in ((_TRIM_THRESHOLD, 2**27), (_MMAP_THRESHOLD, 2**25)):
            ctypes.CDLL(None).mallopt(option, size)
    run(app, "lacuna")


def run(program: typer.Typer, name: str | None = None) -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):  # a name must not crash an ASCII terminal
        sys.stdout.reconfigure(errors="backslashreplace")
    try:
        program(prog_name=name)
    except LacunaError as error:
        print(f"error: {error}", file=sys.stderr)
        sys.exit(CRASHED if isinstance(error, UnavailableError) else BAD_INPUT)
    except SystemExit as exit_:
        sys.exit(CRASHED if exit_.code == _INTERRUPTED else exit_.code)
    except Exception as error:
        traceback.print_exc()
        if is_out_of_memory(error):
            print(f"error: {_OUT_OF_MEMORY}", file=sys.stderr)
        sys.exit(CRASHED)
