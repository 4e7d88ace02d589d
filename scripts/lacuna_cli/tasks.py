"""`lacuna tasks`. lm-eval has no plug-in entry point, so the task files are copied into it."""

import shutil
from pathlib import Path

import typer

from lacuna_cli.common import for_example
from lacuna_eval.errors import LacunaError
from lacuna_eval.io.packages import package_folder

app = typer.Typer(help="Make the lacuna_* tasks known to lm-eval.", no_args_is_help=True)


@app.command(epilog=for_example("tasks path"))
def path() -> None:
    """Print the folder to pass to lm_eval --include_path."""
    print(package_folder("lacuna_tasks"))


@app.command(epilog=for_example("tasks install"))
def install() -> None:
    """Copy the tasks into lm-eval's own task folder."""
    _replace_installed(list(package_folder("lacuna_tasks").glob("*.y*ml")))
    print(f"installed: {_installed_folder()}")


@app.command(epilog=for_example("tasks uninstall"))
def uninstall() -> None:
    """Remove the tasks from lm-eval's own task folder."""
    _replace_installed([])
    print(f"removed: {_installed_folder()}")


def _installed_folder() -> Path:
    return package_folder("lm_eval") / "tasks" / "lacuna"


def _replace_installed(task_files: list[Path]) -> None:
    """Replace our task files in lm-eval's folder. Those that somebody else put there stay."""
    folder = _installed_folder()
    try:
        folder.mkdir(exist_ok=True)
        for ours in package_folder("lacuna_tasks").glob("*.y*ml"):
            (folder / ours.name).unlink(missing_ok=True)
        for file in task_files:
            shutil.copy(file, folder)
        if not any(folder.iterdir()):
            folder.rmdir()
    except OSError as error:
        raise LacunaError(
            f"{folder} cannot be written: {error.strerror}. "
            'Run lm_eval with --include_path "$(lacuna tasks path)" instead.'
        ) from None
