"""`lacuna verify`."""

from typing import Annotated

import typer

from lacuna_cli.common import Device, exit_by_certificate


def verify(
    release: Annotated[str, typer.Argument(help="nano-2, smol-1, a folder or a Hub id.")],
    device: Device = None,
) -> None:
    """Check a release's hashes and measure its certificate again. Nothing is written."""
    from lacuna_eval.release.opening import Release

    opened = Release(release)

    from lacuna_builders.certificate import certify

    certificate = certify(opened)
    print(f"release {opened.manifest.id}: {release}")
    exit_by_certificate(certificate)
