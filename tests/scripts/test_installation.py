"""The wheel. scripts/check_installation.py also installs it, with all that it depends on."""

import shutil
import subprocess
import zipfile

import pytest

from tutorials import ROOT

PACKAGES = {
    "lacuna_eval": "lacuna_eval",
    "builders/lacuna_builders": "lacuna_builders",
    "scripts/lacuna_cli": "lacuna_cli",
    "cards": "lacuna_cards",
    "tasks": "lacuna_tasks",
}
USE = """
import lacuna_cards, lacuna_cli.main, os
assert all(m.__file__.startswith(os.getcwd()) for m in (lacuna_cards, lacuna_cli))
for command in (
    "check recipe tiny",
    "check policy default",
    "unlearn simnpo --release nano-2 --set steps=1 --out model",
    "score model --only utility --out scores",
    "gate scores --policy policy.yaml",
):
    assert not lacuna_cli.main.app(command.split(), standalone_mode=False), command
"""


@pytest.mark.slow
def test_the_wheel_has_every_file_and_works_outside_the_checkout(run, tmp_path):
    source, expected = tmp_path / "source", set()
    listed = subprocess.check_output(["git", "ls-files", "-co", "--exclude-standard"], cwd=ROOT)
    for name in filter(lambda name: (ROOT / name).exists(), listed.decode().splitlines()):
        (source / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, source / name)
        inside = (folder for folder in PACKAGES if name.startswith(f"{folder}/"))
        expected |= {name.replace(folder, PACKAGES[folder], 1) for folder in inside}
    run("python", "-m", "build", "--outdir", tmp_path, source)  # by way of the sdist

    with zipfile.ZipFile(next(tmp_path.glob("*.whl"))) as wheel:
        assert {name for name in wheel.namelist() if ".dist-info/" not in name} == expected
        assert b"lacuna = lacuna_cli.main:main" in b"".join(
            wheel.read(name) for name in wheel.namelist() if name.endswith("entry_points.txt")
        )
        wheel.extractall(tmp_path / "installed")
    (tmp_path / "installed/policy.yaml").write_text("require: [utility == kept]")
    run("python", "-c", USE, cwd=tmp_path / "installed")
