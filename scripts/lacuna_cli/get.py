"""`lacuna get`."""

import shutil
from typing import Annotated

import typer

from lacuna_cli.common import Out
from lacuna_eval.io.output import new_folder, require_free


def get(release: Annotated[str, typer.Argument(help="A name or a Hub id.")], out: Out) -> None:
    """Write a release as an ordinary folder, for your own code."""
    from lacuna_builders.manifest import write_manifest
    from lacuna_eval.release.opening import Release

    require_free(out)
    opened = Release(release)
    with new_folder(out) as folder:
        for name in opened.manifest.files:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(opened.path(name), folder / name)
        write_manifest(folder, opened.manifest)
    print(f"release {opened.manifest.id}: {out}")
