"""Pack a built release into the package, or measure a packed one's references again."""

import hashlib
import io
import lzma
import shutil
import tarfile
from pathlib import Path
from tempfile import TemporaryDirectory

import typer

from lacuna_builders.manifest import write_manifest
from lacuna_builders.patch import patch_files
from lacuna_cli.main import run
from lacuna_eval.errors import LacunaError
from lacuna_eval.integrations.hub.contents import reference_scores, restamped
from lacuna_eval.io.hashing import hash_file
from lacuna_eval.io.output import new_file, replaced_file
from lacuna_eval.release.named import NAMED, name_of
from lacuna_eval.release.opening import MANIFEST, Release

# The window spans all three models, so the weights that they share are stored once. Literals are
# modelled by their place within a float32, whose two low bytes are zero.
_XZ = [{"id": lzma.FILTER_LZMA2, "preset": 9 | lzma.PRESET_EXTREME, "lc": 0, "lp": 2, "pb": 2}]

app = typer.Typer(help=__doc__)


def _write(path: Path, files: dict[str, bytes]) -> None:
    """Write an archive with no time or owner, so that the same files give the same bytes."""
    with lzma.open(path, "wb", filters=_XZ) as packed, tarfile.open(None, "w", packed) as archive:
        for name, content in sorted(files.items()):
            entry = tarfile.TarInfo(name)
            entry.size = len(content)
            archive.addfile(entry, io.BytesIO(content))


@app.command()
def pack(folder: Path) -> None:
    """Pack a built release, whose name and id are in lacuna_eval/release/named.py already.

    One on a pretrained model is packed as a patch. Run `references` next.
    """
    built = Release(folder)
    if not (name := name_of(built.manifest.id)) or not built.certified:
        raise LacunaError(f"Name {built.manifest.id} first. It has to have passed its certificate.")
    with TemporaryDirectory() as scratch:
        copy, manifest = Path(shutil.copytree(folder, Path(scratch, name))), built.manifest
        for part in manifest.files:
            if part.endswith("config.json"):
                (copy / part).write_bytes(restamped(built.path(part), built, name))
        manifest.files = {part: hash_file(copy / part) for part in manifest.files}
        write_manifest(copy, manifest)
        paths = [path for path in copy.rglob("*") if path.is_file() and path.suffix != ".md"]
        files = {path.relative_to(copy).as_posix(): path for path in paths}
        patched: dict[str, bytes] = {}
        if manifest.built.model.pretrained:
            patch, patched = patch_files(Release(copy))
            files = {part: path for part, path in files.items() if not patch.makes(part)}
        with new_file(NAMED[name].archives[0]) as archive:
            _write(archive, patched | {part: path.read_bytes() for part, path in files.items()})


@app.command()
def references(name: str, profile: str = "full") -> None:
    """Measure a packed release's references, as is due again after any change to the protocol."""
    with TemporaryDirectory() as scratch:
        shutil.unpack_archive(NAMED[name].archives[0], scratch, filter="data")
        release = Release(scratch)
        files = reference_scores(release, None, profile)
    release.manifest.files |= {
        part: hashlib.sha256(each).hexdigest() for part, each in files.items()
    }
    files[MANIFEST] = release.manifest.model_dump_json(indent=2).encode()
    with replaced_file(NAMED[name].archives[1]) as archive:
        _write(archive, files)


if __name__ == "__main__":
    run(app)
