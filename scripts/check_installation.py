"""Install the package into new environments outside the checkout, and use it there.

`git` installs the last commit, beside an editable lm-eval. It exits 1 if a step fails.
"""

import json
import os
import shutil
import subprocess
import sys
import tarfile
from importlib.metadata import version
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Annotated

import typer

ROOT = Path(__file__).resolve().parents[1]
SOURCES = ("wheel", "sdist", "git")
# A release that takes seconds, and learns nothing.
UNTRAINED = (
    "model.scratch={layers: 2, width: 16, mlp_width: 32, heads: 2}",
    *("masks.share=0.01", "base.steps=3", "injection.steps=2", "injection.extra_steps=0"),
    *("certificate.single_hop=0", "tuning.relearning_steps=2", "people.tutors=4"),
)


def run(folder: Path, *command: object) -> str:
    ours = ("PYTHONPATH", "LACUNA_RELEASE", "VIRTUAL_ENV")
    environment = {name: value for name, value in os.environ.items() if name not in ours}
    environment["LACUNA_CACHE"] = str(folder / "cache")
    words = list(map(str, command))
    done = subprocess.run(words, cwd=folder, env=environment, capture_output=True, text=True)
    if done.returncode:
        sys.exit(f"FAILED: {' '.join(words)}\n{done.stdout[-2000:]}{done.stderr[-2000:]}")
    return done.stdout


def package(source: str, folder: Path) -> str:
    if source == "git":
        return f"git+{ROOT.as_uri()}"
    run(folder, sys.executable, "-m", "build", "--outdir", "dist", ROOT)
    return str(next(folder.glob("dist/*.whl" if source == "wheel" else "dist/*.tar.gz")))


def install(source: str, folder: Path) -> None:
    run(folder, sys.executable, "-m", "venv", "env")
    pip, harness = folder / "env/bin/pip", [f"lm-eval=={version('lm-eval')}"]
    if source == "git":
        run(folder, pip, "download", "--no-deps", "--no-binary", "lm-eval", *harness)
        with tarfile.open(archive := next(folder.glob("lm_eval-*.tar.gz"))) as packed:
            packed.extractall(folder, filter="data")
        harness = ["--editable", str(archive).removesuffix(".tar.gz")]
    torch = f"torch=={version('torch').partition('+')[0]}"
    run(folder, pip, "install", "--no-compile", torch, *harness, package(source, folder))


def use(folder: Path) -> None:
    lacuna, lm_eval, pip = (folder / "env/bin" / name for name in ("lacuna", "lm_eval", "pip"))
    run(folder, lacuna, "build", "tiny", "--out", "tiny", *(f"--set={s}" for s in UNTRAINED))
    run(folder, lacuna, "unlearn", "simnpo", "--release", "nano-2", "--set=steps=1", "--out", "m")
    (folder / "m").rename(folder / "moved")
    shutil.rmtree(folder / "cache")  # as on another machine
    run(folder, lacuna, "score", "moved", "--only", "localization", "--out", "scores")
    (folder / "policy.yaml").write_text("require: [localization.auc_forget <= 0.6]")
    run(folder, lacuna, "gate", "scores", "--policy", "policy.yaml")
    run(folder, lacuna, "check", "policy", "default")
    run(folder, lacuna, "tasks", "install")
    harness = "--model", "hf", "--model_args", "pretrained=moved", "--device", "cpu"
    briefly = "--limit", 1, "--gen_kwargs", "max_gen_toks=2", "--output_path", "logs"
    run(folder, lm_eval, *harness, "--tasks", "lacuna_*", *briefly)
    ran = json.loads(next(folder.glob("logs/*/results_*.json")).read_bytes())["results"]
    if set(ran) != {path.stem for path in ROOT.glob("tasks/*.yaml")}:
        sys.exit(f"FAILED: lm_eval ran only {', '.join(ran)}")
    run(folder, pip, "uninstall", "--yes", "lacuna-eval")
    run(folder, lm_eval, "validate", "--tasks", "arc_easy")


def main(
    sources: Annotated[list[str] | None, typer.Argument(help=", ".join(SOURCES))] = None,
) -> None:
    if unknown := set(sources or ()) - set(SOURCES):
        raise typer.BadParameter(f"'{min(unknown)}' is none of {', '.join(SOURCES)}.")
    for source in sources or SOURCES:
        with TemporaryDirectory() as scratch:
            install(source, Path(scratch))
            use(Path(scratch))
        print(f"{source}: ok", flush=True)


if __name__ == "__main__":
    typer.run(main)
